// What is judged otherwise in a job that uses NCCL or RCCL and no MPI.
#pragma once

#include "diagnose/case.hpp"

namespace fabric_diag {

// Of its allreduce, and of what it was not shown.
Findings judge_nccl_probe(const Case& job);

// No probe with these libraries has met hardware. So this lowers each finding that a mistake of the
// probe's, or a setting that it did not see, could have caused. True if that leaves the verdict
// open.
bool temper_nccl_findings(const Case& job, Findings& findings);

}  // namespace fabric_diag

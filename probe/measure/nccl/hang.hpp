// Tells a start of NCCL that hangs from one that is slow, and finds who holds it up.
#pragma once

#include "step/agents.hpp"

namespace fabric_diag {

bool starts_nccl(Agents& agents);

// For a run whose ranks have been asked where they are. It may change the outcome to NotRun.
void explain_nccl_hang(Agents& agents, ProbeRun& run);

}  // namespace fabric_diag

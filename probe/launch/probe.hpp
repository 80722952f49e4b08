#pragma once

#include "launch/plan.hpp"
#include "store/job_folder.hpp"

namespace fabric_diag {

struct ProbeResult {
  ProbeRun run;
  std::string slurm_step;  // the id that the probe's own step got; "" if it never started
};

// Returns by the deadline, with nothing left running, whatever the fabric or the MPI does.
ProbeResult run_probe(const ProbePlan& plan, const Expectations& expect, const JobFolder& folder,
                      Deadline deadline);

// Snapshots of the plan's nodes, from a step that starts no MPI.
std::vector<NodeSnapshot> survey_nodes(ProbePlan plan, const JobFolder& folder, Deadline deadline);

}  // namespace fabric_diag

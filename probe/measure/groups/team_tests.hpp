// Runs what `tests=` has chosen beside the pairs.
#pragma once

#include "measure/core/controller.hpp"
#include "step/agents.hpp"

namespace fabric_diag {

// With the ranks that have measured the run's pairs. False if they can then only be killed.
bool run_team_tests(Controller& controller, const ProbePlan& plan, Deadline deadline,
                    ProgressLine& progress, ProbeRun& run);

// The same for the collectives alone, with ranks that were started in the application's shape.
bool run_collectives(Agents& agents, const ProbeRun& probe, Deadline deadline,
                     ProgressLine& progress, ProbeRun& run);

// Records the rank that died in a test, if one did.
void heed_deaths(const Agents& agents, ProbeRun& run);

bool team_test_has_failed(const ProbeRun& run);

// If a collective of the run was bad and no node is why, starts MPI again without the settings
// that may be. `probe` has the pairs and the nodes.
void try_default_collectives(ProbePlan plan, const LaunchMethod& method, const JobFolder& folder,
                             const ProbeRun& probe, Deadline deadline, ProgressLine& progress,
                             ProbeRun& run);

}  // namespace fabric_diag

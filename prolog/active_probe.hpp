// Two ranks of the site's MPI on this node, with shared memory switched off, so that their messages
// loop through the adapter. A Prolog may start no step, so the MPI's own launcher starts them.
#pragma once

#include "prolog/node_check.hpp"

namespace fabric_diag {

// Beyond the deadline, to end the ranks.
inline constexpr double kActiveProbeGraceSeconds = 3;

// Adds a finding or a remark. Throws if the probe could not be tried.
void run_active_probe(const PrologConfig& config, NodeCheck& check);

// What the launcher runs for each rank. `compiled` is "" for a prebuilt probe.
void run_active_probe_rank(const std::string& compiled, double seconds);

}  // namespace fabric_diag

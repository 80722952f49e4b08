#pragma once

#include "launch/probe.hpp"

namespace fabric_diag {

// Tells the agents which adapter to use.
inline constexpr const char* kRailVariable = "SLURM_FABRIC_DIAG_RAIL";

// The probe, and on nodes with several adapters the probe again on each, while the budget lasts.
ProbeResult probe_all_rails(const ProbePlan& plan, const Expectations& expect,
                            const JobFolder& folder, Deadline deadline);

}  // namespace fabric_diag

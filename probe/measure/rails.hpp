#pragma once

#include "measure/probe.hpp"

namespace fabric_diag {

// The probe, and on nodes with several adapters the same on each alone, and then on each GPU,
// while the budget lasts.
ProbeResult probe_all_rails(const ProbePlan& plan, const Expectations& expect,
                            const JobFolder& folder, Deadline deadline);

}  // namespace fabric_diag

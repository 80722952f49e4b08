#pragma once

#include "measure/probe.hpp"

namespace fabric_diag {

// How many every node has; 0 if they are not to be timed.
std::size_t gpus_to_time(const ProbePlan& plan, const std::vector<NodeSnapshot>& nodes,
                         const JobFolder& folder);

// After the probe `main`: one more launch with a rank on each GPU, in which GPUs of the same number
// stream to each other. Empty if the step has none, or its library cannot use them.
std::vector<GpuRun> probe_gpus(ProbePlan plan, const ProbeRun& main, const JobFolder& folder,
                               Deadline deadline);

}  // namespace fabric_diag

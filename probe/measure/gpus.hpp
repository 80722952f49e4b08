#pragma once

#include "measure/probe.hpp"

namespace fabric_diag {

// After the probe `main`: one more launch with a rank on each GPU, in which GPUs of the same number
// stream to each other. Empty if the step has none, or its library cannot use them.
std::vector<GpuRun> probe_gpus(ProbePlan plan, const ProbeRun& main, const JobFolder& folder,
                               Deadline deadline);

}  // namespace fabric_diag

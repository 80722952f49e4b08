// slow-gpu and gpudirect-off
#pragma once

#include "diagnose/case.hpp"

namespace fabric_diag {

// Adds what each GPU's timings show beyond `findings`, and their figures. True if something looked
// wrong and could be put down to no GPU.
bool judge_gpus(const Case& job, Transport& transport, Findings& findings);

// After that, and after the rails' figures are in. `host_MBps` is the median of the probe's pairs.
Findings judge_gpudirect(const Case& job, float host_MBps);

}  // namespace fabric_diag

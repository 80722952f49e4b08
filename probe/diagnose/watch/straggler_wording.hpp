#pragma once

#include "model/evidence.hpp"

namespace fabric_diag {

// It names no process, since it ends up in logs that people post.
Finding straggler_finding(const Episode& episode, const Timeline& timeline, const StepInfo& step);

}  // namespace fabric_diag

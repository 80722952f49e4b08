#pragma once

#include "model/timings.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// Any table of pair timings that `analyze` knows. Errors name the file, the line and the cause.
TimingTable load_timing_table(const Path& file);

}  // namespace fabric_diag

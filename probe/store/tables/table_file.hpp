#pragma once

#include "model/timings.hpp"
#include "store/tables/limits.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// Any table of pair timings that `analyze` knows. Errors name the file, the line and the cause.
TimingTable load_timing_table(const Path& file, const TableLimits& limits = {});

}  // namespace fabric_diag

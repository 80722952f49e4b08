// Units as tables spell them. Only letters count: "Mbytes/sec", "[MB/s]" and "MBps" are alike.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabric_diag {

// The runs of letters and digits, in their own case. A micro sign becomes "u".
std::vector<std::string> words_in_heading(std::string_view heading);

// Both are empty for what is no such unit.
std::optional<double> microseconds_in(std::string_view unit);
// Throws BadLine where the letter case does not tell bits from bytes.
std::optional<double> MBps_in(std::string_view unit);

}  // namespace fabric_diag

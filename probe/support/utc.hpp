#pragma once

#include <ctime>
#include <string>

namespace fabric_diag {

// As in 2031-01-31T12:00:00Z.
std::string utc_text(std::time_t time);
// "12 ms", "45 s", "3 min 20 s", "9 h 5 min".
std::string duration_text(double seconds);
inline std::string utc_now() { return utc_text(std::time(nullptr)); }

}  // namespace fabric_diag

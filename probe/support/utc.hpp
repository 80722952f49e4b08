#pragma once

#include <ctime>
#include <string>

namespace fabric_diag {

// As in 2031-01-31T12:00:00Z.
std::string utc_text(std::time_t time);
inline std::string utc_now() { return utc_text(std::time(nullptr)); }

}  // namespace fabric_diag

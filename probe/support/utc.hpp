#pragma once

#include <ctime>
#include <optional>
#include <string>

namespace fabric_diag {

// As in 2031-01-31T12:00:00Z.
std::string utc_text(std::time_t time);
// That, or without its zone, seconds or time of day. Empty for other text.
std::optional<std::time_t> parse_utc(const std::string& text);
// "12 ms", "45 s", "3 min 20 s", "9 h 5 min".
std::string duration_text(double seconds);
inline std::string utc_now() { return utc_text(std::time(nullptr)); }

}  // namespace fabric_diag

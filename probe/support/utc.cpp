#include "support/utc.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace fabric_diag {

std::string utc_text(std::time_t time) {
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&time, &parts));
  return text.data();
}

std::optional<std::time_t> parse_utc(const std::string& text) {
  for (const char* format : {"%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%F"}) {
    std::tm parts{};
    const char* const end = ::strptime(text.c_str(), format, &parts);
    const int day = parts.tm_mday;
    if (end == nullptr || *end != '\0' || text.find('-') != 4) continue;
    const std::time_t time = ::timegm(&parts);
    if (parts.tm_mday == day) return time;  // timegm would move 30 February into March
  }
  return std::nullopt;
}

std::string duration_text(double seconds) {
  if (seconds > 0 && seconds < 0.9995) return fmt::format("{:.0f} ms", 1000 * seconds);
  const long whole = std::lround(seconds);
  if (whole < 120) return fmt::format("{} s", whole);
  const bool has_hours = whole >= 3600;
  const long small = has_hours ? whole / 60 : whole;
  return fmt::format("{} {}", small / 60, has_hours ? "h" : "min") +
         (small % 60 == 0 ? "" : fmt::format(" {} {}", small % 60, has_hours ? "min" : "s"));
}

}  // namespace fabric_diag

#include "support/utc.hpp"

#include <array>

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

}  // namespace fabric_diag

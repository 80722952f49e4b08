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

std::string duration_text(double seconds) {
  if (seconds > 0 && seconds < 0.9995) return fmt::format("{:.0f} ms", 1000 * seconds);
  const long whole = std::lround(seconds);
  if (whole < 120) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

}  // namespace fabric_diag

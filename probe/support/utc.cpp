#include "support/utc.hpp"

#include <array>

namespace fabric_diag {

std::string utc_text(std::time_t time) {
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&time, &parts));
  return text.data();
}

}  // namespace fabric_diag

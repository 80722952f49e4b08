// The messages of `stress`, and where they land.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <vector>

#include "experiments.hpp"

namespace fabric_diag {

inline constexpr std::size_t kInboxBytes = std::size_t{4} * kLargestStressBytes;
inline constexpr std::size_t kPayloadPeriod = 4096;

// Every message has the same content, which repeats, and lands on a multiple of its period. So
// receives can share memory, and one that was given up does no harm when it lands later.
inline const char* stress_payload() {
  static const std::vector<char> payload = [] {
    std::vector<char> bytes(kLargestStressBytes);
    std::generate_n(bytes.begin(), kPayloadPeriod, std::mt19937());
    for (std::size_t at = kPayloadPeriod; at < bytes.size(); at += kPayloadPeriod) {
      std::copy_n(bytes.begin(), kPayloadPeriod, bytes.begin() + at);
    }
    return bytes;
  }();
  return payload.data();
}

// Where messages of one size land, in turn.
class Inbox {
 public:
  explicit Inbox(std::size_t bytes)
      : bytes_(bytes),
        stride_(std::max<std::size_t>(1, (bytes + kPayloadPeriod - 1) / kPayloadPeriod) *
                kPayloadPeriod),
        slots_(std::min<std::size_t>(kMessagesInFlight, kInboxBytes / stride_)) {
    std::memset(slot(0), 0, slots_ * stride_);
  }

  char* slot(std::size_t message) const {
    static std::array<char, kInboxBytes> memory;  // small messages touch little of it
    return memory.data() + message % slots_ * stride_;
  }

  // Checking while the load runs would lighten it, so this sees each slot's last message.
  bool is_intact(std::size_t messages) const {
    for (std::size_t message = 0; message < std::min(messages, slots_); ++message) {
      if (std::memcmp(slot(message), stress_payload(), bytes_) != 0) return false;
    }
    return true;
  }

 private:
  std::size_t bytes_;
  std::size_t stride_;
  std::size_t slots_;
};

}  // namespace fabric_diag

// What two ranks can do when they meet. Each has a file of its name here, with its `perform`.
#pragma once

#include <tuple>
#include <variant>

#include "team_experiments.hpp"

namespace fabric_diag {

inline constexpr double kShortestStallSeconds = 0.02;
inline constexpr int kLargestStressBytes = 1 << 22;
inline constexpr int kMessagesInFlight = 64;

namespace experiment {

// Round trips, which the sender times, and then a stream, which its receiver times.
struct Transfer {
  double ping_seconds = 0;
  double stream_seconds = 0;  // 0: none
  bool both_ways = true;
  double expected_MBps = 0;  // sizes the first pieces; 0 when unknown
  double burst_bytes = 0;    // what a link lets through at once

  auto fields() {
    return std::tie(ping_seconds, stream_seconds, both_ways, expected_MBps, burst_bytes);
  }
  double duration() const { return 1.1 * (ping_seconds + (both_ways ? 2 : 1) * stream_seconds); }
};

// A word to and fro about every millisecond. That can crowd neither a link nor a CPU, so a long
// wait means that a packet was lost or held up.
struct Heartbeat {
  double seconds = 0;
  double stall_seconds = kShortestStallSeconds;  // a wait this long is reported

  auto fields() { return std::tie(seconds, stall_seconds); }
  double duration() const { return seconds; }
};

// Messages in flight both ways. Each rank reports the rate that it received.
struct Flood {
  double seconds = 0;
  int message_bytes = 0;

  auto fields() { return std::tie(seconds, message_bytes); }
  double duration() const { return seconds; }
};

// One message back and forth. The sender reports the latency.
struct Bounce {
  double seconds = 0;
  int message_bytes = 0;

  auto fields() { return std::tie(seconds, message_bytes); }
  double duration() const { return seconds; }
};

}  // namespace experiment

using Experiment = std::variant<experiment::Transfer, experiment::Heartbeat, experiment::Flood,
                                experiment::Bounce, experiment::Together>;

inline double duration_of(const Experiment& experiment) {
  return std::visit([](const auto& one) { return one.duration(); }, experiment);
}

}  // namespace fabric_diag

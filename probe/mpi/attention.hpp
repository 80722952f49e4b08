// Tells a wait for the link from time in which the rank was not there to look: kept off its CPU,
// stopped, paged out, or busy.
#pragma once

#include <algorithm>
#include <chrono>

#include "protocol.hpp"

namespace fabric_diag {

inline double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class Attention {
 public:
  void report_waits_from(double seconds) { stall_seconds_ = seconds; }

  // The time. A long gap since the last look is an absence.
  double look() {
    constexpr double kShortestAbsenceSeconds = kShortestStallSeconds / 4;
    const double now = now_seconds();
    if (now - last_look_ > kShortestAbsenceSeconds) waits_.absent_seconds += now - last_look_;
    return last_look_ = now;
  }

  // At the last look, on a clock that stands still during absences.
  double present_seconds() const { return last_look_ - waits_.absent_seconds; }

  // `begun` is on that clock.
  void end_wait(double begun) {
    const double seconds = present_seconds() - begun;
    if (seconds < stall_seconds_) return;
    ++waits_.count;
    waits_.seconds += seconds;
    waits_.longest_seconds = std::max(waits_.longest_seconds, seconds);
  }

  void forget_waits() { waits_ = {0, 0, 0, waits_.absent_seconds}; }
  const LongWaits& waits() const { return waits_; }

 private:
  double stall_seconds_ = kShortestStallSeconds;
  double last_look_ = now_seconds();
  LongWaits waits_;
};

}  // namespace fabric_diag

#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

namespace fabric_diag {

inline double monotonic_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class Deadline {
 public:
  static Deadline in(double seconds) { return Deadline(monotonic_seconds() + seconds); }

  double seconds_left() const { return std::max(0.0, at_ - monotonic_seconds()); }
  int poll_milliseconds() const {
    return static_cast<int>(std::ceil(std::min(seconds_left(), 3600.0) * 1000));
  }
  bool passed() const { return monotonic_seconds() >= at_; }

  // This deadline, or `seconds` from now if that comes first.
  Deadline or_in(double seconds) const { return Deadline(std::min(at_, in(seconds).at_)); }
  Deadline earlier_by(double seconds) const { return Deadline(at_ - seconds); }

 private:
  explicit Deadline(double at) : at_(at) {}
  double at_;
};

}  // namespace fabric_diag

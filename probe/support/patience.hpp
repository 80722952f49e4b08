// Waiting for a file system that may never answer.
#pragma once

#include <functional>

#include "support/deadline.hpp"

namespace fabric_diag {

class Patience {
 public:
  // For one call. A file system that is slow but answers gets twice that for all calls together,
  // which comes back little by little, so that a long command does not run out of it.
  static constexpr double kSeconds = 2.5;
  // What a busy network file system may take.
  static constexpr double kUsualCallSeconds = 0.1;

  explicit Patience(double seconds = kSeconds) : each_(seconds), left_(2 * seconds) {}

  // While this says no, a call may take much longer, and uses up nothing.
  void set_anyone_waits(std::function<bool()> anyone_waits) {
    anyone_waits_ = std::move(anyone_waits);
  }

  // Makes the call in another thread, and passes on what it throws. False if it was left behind
  // there, so it must own all that it uses. `bytes` is how much it writes.
  bool outlasts(const std::function<void()>& call, std::size_t bytes = 0);

 private:
  double each_;
  double left_;
  double last_call_ = monotonic_seconds();
  std::function<bool()> anyone_waits_ = [] { return true; };
};

// For a call whose result nobody needs. A thread that is stuck in a file system keeps its process
// from ending, and dies with it if it is only slow. This makes the call in a process that holds
// none of the caller's descriptors, and may outlive it. False if it has not ended in time.
bool ends_in_own_process(const std::function<void()>& call, double seconds);

}  // namespace fabric_diag

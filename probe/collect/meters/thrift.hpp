// Spaces out a costly look by what it cost the last time, so that a large node pays no more of its
// time than a small one.
#pragma once

#include <ctime>

#include "support/deadline.hpp"

namespace fabric_diag {

class Thrift {
 public:
  explicit Thrift(double interval_seconds) : interval_seconds_(interval_seconds) {}

  bool allows() const { return next_.passed(); }

  template <class Look>
  void spend_on(Look look) {
    constexpr double kCpuSecondsPerSample = 0.004;
    const std::clock_t before = std::clock();
    look();
    const double spent = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
    next_ = Deadline::in(interval_seconds_ * std::floor(spent / kCpuSecondsPerSample));
  }

 private:
  double interval_seconds_;
  Deadline next_ = Deadline::in(0);
};

}  // namespace fabric_diag

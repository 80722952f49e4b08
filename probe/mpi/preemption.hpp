// Tells time lost to a busy CPU from time spent on the fabric.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "attention.hpp"

namespace fabric_diag {

class PreemptionWatch {
 public:
  // Of the time since construction. 0 on a kernel that keeps no scheduler statistics.
  int percent() const {
    return static_cast<int>(100 * (queued_seconds() - queued_) / (now_seconds() - started_));
  }
  // That, and the time that it ran.
  int busy_percent() const {
    return percent() + static_cast<int>(100 * (run_seconds() - run_) / (now_seconds() - started_));
  }

 private:
  static double run_seconds() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  // The second figure of schedstat: nanoseconds spent runnable, waiting for a CPU.
  static double queued_seconds() {
    static const int statistics = ::open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    std::array<char, 96> text{};
    if (::pread(statistics, text.data(), text.size() - 1, 0) <= 0) return 0;
    const char* const second = std::strchr(text.data(), ' ');
    return second == nullptr ? 0 : std::strtod(second, nullptr) * 1e-9;
  }

  double started_ = now_seconds();
  double queued_ = queued_seconds();
  double run_ = run_seconds();
};

}  // namespace fabric_diag

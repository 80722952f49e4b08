// Tells time lost to a busy CPU from time spent on the fabric.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <thread>

#include "attention.hpp"

namespace fabric_diag {

// Shares of the time since construction.
class PreemptionWatch {
 public:
  // A sleep that is not counted as lost time, unless it ends much too late.
  static void nap(double seconds) {
    constexpr double kUsualWakingSeconds = 0.5e-3;
    const double before = now_seconds();
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    all_naps_seconds += std::min(now_seconds() - before, seconds + kUsualWakingSeconds);
  }

  // Waiting for a CPU. 0 on a kernel that keeps no scheduler statistics.
  int queued_percent() const { return percent_of(queued_seconds() - queued_); }
  // That, or else neither running nor napping, as when a hypervisor has taken the CPU away.
  int lost_percent() const {
    const double spent = run_seconds() - run_ + all_naps_seconds - naps_;
    return std::max(queued_percent(), percent_of(now_seconds() - started_ - spent));
  }
  // Running, or waiting for a CPU.
  int busy_percent() const { return queued_percent() + percent_of(run_seconds() - run_); }

 private:
  int percent_of(double seconds) const {
    return static_cast<int>(100 * seconds / (now_seconds() - started_));
  }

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

  static inline double all_naps_seconds = 0;

  double started_ = now_seconds();
  double queued_ = queued_seconds();
  double run_ = run_seconds();
  double naps_ = all_naps_seconds;
};

}  // namespace fabric_diag

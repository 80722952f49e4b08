// Tells time lost to a busy CPU from time spent on the fabric.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <thread>

#include "attention.hpp"

namespace fabric_diag {

// How a thread spent its time.
struct ThreadTime {
  double seconds = 0;
  double running = 0;
  double queued = 0;  // waiting for a CPU; 0 on a kernel that keeps no scheduler statistics
  double napping = 0;
  long library_sleeps = 0;  // that were neither naps nor waits for a page

  ThreadTime operator-(const ThreadTime& earlier) const {
    return {seconds - earlier.seconds, running - earlier.running, queued - earlier.queued,
            napping - earlier.napping, library_sleeps - earlier.library_sleeps};
  }

  // Queued, or else neither running nor asleep, as when a hypervisor has taken the CPU away.
  double lost() const {
    // A library that sleeps until its GPU or adapter is done does so for every piece, and that time
    // is the device's. The kernel counts sleeps and does not time them. A stop counts as one.
    constexpr long kStraySleeps = 2;
    constexpr double kLongestSleepSeconds = 0.01;
    const auto sleeps = static_cast<double>(std::max(0L, library_sleeps - kStraySleeps));
    return std::max(queued, seconds - running - napping - sleeps * kLongestSleepSeconds);
  }
};

// Shares of the time since construction.
class PreemptionWatch {
 public:
  // A sleep that is not counted as lost time, unless it ends much too late.
  static void nap(double seconds) {
    constexpr double kUsualWakingSeconds = 0.5e-3;
    const double before = now_seconds();
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    all_naps_seconds += std::min(now_seconds() - before, seconds + kUsualWakingSeconds);
    ++all_naps;
  }

  ThreadTime spent() const { return so_far() - start_; }

  int queued_percent() const {
    const ThreadTime time = spent();
    return percent(time.queued, time);
  }
  int lost_percent() const {
    const ThreadTime time = spent();
    return percent(time.lost(), time);
  }
  // Running, or waiting for a CPU.
  int busy_percent() const {
    const ThreadTime time = spent();
    return percent(time.queued + time.running, time);
  }

 private:
  static int percent(double seconds, const ThreadTime& of) {
    return static_cast<int>(100 * seconds / of.seconds);
  }

  static ThreadTime so_far() {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return {now_seconds(), run_seconds(), queued_seconds(), all_naps_seconds,
            usage.ru_nvcsw - usage.ru_majflt - all_naps};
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
  static inline long all_naps = 0;

  ThreadTime start_ = so_far();
};

}  // namespace fabric_diag

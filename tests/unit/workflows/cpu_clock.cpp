#include "cpu_clock.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

namespace {
thread_local int cpu_clocks = 0;
}

// It takes the place of the C library's.
extern "C" int clock_gettime(clockid_t clock,  // NOLINT(readability-inconsistent-*)
                             timespec* time) {
  const bool counts_cpu = cpu_clocks > 0 && clock == CLOCK_MONOTONIC;
  return static_cast<int>(
      ::syscall(SYS_clock_gettime, counts_cpu ? CLOCK_THREAD_CPUTIME_ID : clock, time));
}

namespace fabric_diag {

CpuClock::CpuClock() { ++cpu_clocks; }
CpuClock::~CpuClock() { --cpu_clocks; }

}  // namespace fabric_diag

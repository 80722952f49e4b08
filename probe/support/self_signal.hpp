#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <ctime>

namespace fabric_diag {

// The kernel's own timer needs no thread, and before glibc 2.34 the wrappers are in librt.
inline void signal_self_in(double seconds, int number) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = number;
  itimerspec when{};
  when.it_value.tv_sec = static_cast<time_t>(seconds);
  when.it_value.tv_nsec = static_cast<long>(1e9 * (seconds - std::floor(seconds)));
  int timer = 0;
  if (::syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0) {
    ::syscall(SYS_timer_settime, timer, 0, &when, nullptr);
  }
}

// For a process that is no child of the step, which proctrack/linuxproc would leave behind. This
// ends it even while it is stopped.
inline void limit_own_life(double seconds) { signal_self_in(seconds, SIGKILL); }

}  // namespace fabric_diag

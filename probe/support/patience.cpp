#include "support/patience.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <future>
#include <memory>
#include <thread>

#include "support/files.hpp"

namespace fabric_diag {
namespace {

constexpr double kUsualBytesPerSecond = 20e6;
constexpr double kSliceSeconds = 0.02;
constexpr double kUnhurriedSeconds = 20;
constexpr double kRecoveryRate = 0.05;

[[noreturn]] void call_and_exit(const std::function<void()>& call) {
  // Others wait for a process of our name, and for whoever holds our pipes.
  ::prctl(PR_SET_NAME, "fabric-diag-io");
  sigset_t others;
  ::sigfillset(&others);
  ::sigdelset(&others, SIGALRM);
  ::sigprocmask(SIG_SETMASK, &others, nullptr);
  std::signal(SIGALRM, SIG_DFL);
  ::alarm(static_cast<unsigned>(kUnhurriedSeconds));
  try {
    for (const std::string& fd : list_folder("/proc/self/fd")) ::close(std::stoi(fd));
    call();
  } catch (const std::exception&) {
    ::_exit(1);
  }
  ::_exit(0);
}

}  // namespace

bool Patience::outlasts(const std::function<void()>& call, std::size_t bytes) {
  left_ = std::min(2 * each_, left_ + kRecoveryRate * (monotonic_seconds() - last_call_));
  const auto task = std::make_shared<std::packaged_task<void()>>(call);
  std::future<void> result = task->get_future();
  try {
    std::thread([task] { (*task)(); }).detach();
  } catch (const std::system_error&) {
    (*task)();  // the user's limits allow no thread
  }
  const auto ends_within = [&](double seconds) {
    return result.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
  };
  bool ended = ends_within(kUsualCallSeconds + static_cast<double>(bytes) / kUsualBytesPerSecond);
  double waited = 0;
  for (const Deadline limit = Deadline::in(kUnhurriedSeconds + each_);
       !ended && waited < std::min(each_, left_) && !limit.passed();) {
    ended = ends_within(kSliceSeconds);
    if (anyone_waits_()) waited += kSliceSeconds;
  }
  left_ -= waited;
  last_call_ = monotonic_seconds();
  if (ended) result.get();
  return ended;
}

bool ends_in_own_process(const std::function<void()>& call, double seconds) {
  const pid_t caller = ::fork();
  if (caller == 0) call_and_exit(call);
  for (const Deadline deadline = Deadline::in(seconds); caller > 0 && !deadline.passed();) {
    std::this_thread::sleep_for(std::chrono::microseconds(250));
    if (::waitpid(caller, nullptr, WNOHANG) != 0) return true;
  }
  return false;
}

}  // namespace fabric_diag

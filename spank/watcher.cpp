#include "spank/watcher.hpp"

#include <poll.h>

#include <array>
#include <climits>
#include <stdexcept>

namespace fabric_diag {
namespace {

constexpr std::array kEndingSignals = {SIGTERM, SIGHUP, SIGQUIT};
constexpr double kSignalPollSeconds = 0.1;

std::array<struct sigaction, kEndingSignals.size()> sruns_actions;
volatile std::sig_atomic_t ending_signal = 0;

}  // namespace

EndingSignals::EndingSignals() {
  struct sigaction action {};
  action.sa_handler = [](int number) { ending_signal = number; };
  action.sa_flags = SA_RESTART;
  sigset_t signals;
  ::sigemptyset(&signals);
  for (std::size_t i = 0; i < kEndingSignals.size(); ++i) {
    ::sigaction(kEndingSignals[i], &action, &sruns_actions[i]);
    ::sigaddset(&signals, kEndingSignals[i]);
  }
  // Linux offers a signal to the main thread first, so it gets ahead of srun's signal thread.
  ::pthread_sigmask(SIG_UNBLOCK, &signals, &sruns_mask_);
}

EndingSignals::~EndingSignals() {
  ::pthread_sigmask(SIG_SETMASK, &sruns_mask_, nullptr);
  for (std::size_t i = 0; i < kEndingSignals.size(); ++i) {
    ::sigaction(kEndingSignals[i], &sruns_actions[i], nullptr);
  }
}

int EndingSignals::received() { return ending_signal; }

Watcher::Watcher(const Command& command, int errors)
    : child_(command, ChildSetup{input_.read_end.get(), answers_.write_end.get(), errors, false}) {
  input_.read_end.close();
  answers_.write_end.close();
}

std::optional<std::string> Watcher::await_answer(Deadline deadline) {
  pollfd watched{answers_.read_end.get(), POLLIN, 0};
  while (answer_.empty() || answer_.back() != '\0') {
    if (EndingSignals::received() != 0) child_.signal(SIGTERM);
    if (::poll(&watched, 1, deadline.or_in(kSignalPollSeconds).poll_milliseconds()) <= 0) {
      if (deadline.passed()) return std::nullopt;
      continue;
    }
    std::array<char, PATH_MAX> block{};
    const ssize_t count = ::read(watched.fd, block.data(), block.size());
    if (count <= 0) throw std::runtime_error("the fabric-diag command ended unexpectedly");
    answer_.append(block.data(), static_cast<std::size_t>(count));
  }
  return answer_.substr(0, answer_.size() - 1);
}

}  // namespace fabric_diag

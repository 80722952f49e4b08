#include "spank/watcher.hpp"

#include <poll.h>

#include <array>
#include <atomic>
#include <climits>
#include <stdexcept>
#include <thread>

#include "spank/plugin.hpp"
#include "support/self_signal.hpp"

namespace fabric_diag {
namespace {

constexpr std::array kTakenSignals = {SIGTERM, SIGHUP, SIGQUIT, SIGINT, SIGUSR1, SIGUSR2};
constexpr double kSignalPollSeconds = 0.1;
constexpr double kLaunchSeconds = 0.5;
// srun's own: a second Ctrl-C within this time ends the step.
constexpr double kSecondInterruptSeconds = 1;

std::array<struct sigaction, kTakenSignals.size()> sruns_actions;
volatile std::sig_atomic_t ending_signal = 0;
// When each of the others first came; 0 for never.
std::atomic<double> first_user_signal{0};
std::atomic<double> second_user_signal{0};
std::atomic<double> last_interrupt{0};

bool may_be_interrupted_again() {
  return last_interrupt != 0 && monotonic_seconds() - last_interrupt < kSecondInterruptSeconds;
}

void take_signal(int number) {
  if (number == SIGINT) {
    if (may_be_interrupted_again()) ending_signal = number;
    last_interrupt = monotonic_seconds();
    return;
  }
  if (number != SIGUSR1 && number != SIGUSR2) {
    ending_signal = number;
    return;
  }
  std::atomic<double>& came = number == SIGUSR1 ? first_user_signal : second_user_signal;
  if (came == 0) came = monotonic_seconds();
}

void answer_interrupt(int program_words) {
  if (may_be_given({"--quit", 0, {}}, program_words)) ending_signal = SIGINT;
  if (ending_signal != 0) return;
  // With --disable-status srun passes each one on.
  const bool is_for_tasks = may_be_given({"--disa", 'X', {"SLURM_DISABLE_STATUS"}}, program_words);
  // srun would take the second for a first.
  while (ending_signal == 0 && may_be_interrupted_again()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  if (ending_signal != 0) return;
  if (is_for_tasks) return signal_self_in(kLaunchSeconds, SIGINT);
  slurm_spank_log("fabric-diag: interrupted; the application starts, and Ctrl-C twice ends it");
}

}  // namespace

SrunSignals::SrunSignals(int program_words) : program_words_(program_words) {
  struct sigaction action {};
  action.sa_handler = take_signal;
  action.sa_flags = SA_RESTART;
  sigset_t signals;
  ::sigemptyset(&signals);
  for (std::size_t i = 0; i < kTakenSignals.size(); ++i) {
    ::sigaction(kTakenSignals[i], &action, &sruns_actions[i]);
    ::sigaddset(&signals, kTakenSignals[i]);
  }
  // Linux offers a signal to the main thread first, so it gets ahead of srun's signal thread.
  ::pthread_sigmask(SIG_UNBLOCK, &signals, &sruns_mask_);
}

SrunSignals::~SrunSignals() {
  if (last_interrupt != 0) answer_interrupt(program_words_);
  ::pthread_sigmask(SIG_SETMASK, &sruns_mask_, nullptr);
  for (std::size_t i = 0; i < kTakenSignals.size(); ++i) {
    ::sigaction(kTakenSignals[i], &sruns_actions[i], nullptr);
  }
  if (first_user_signal != 0) signal_self_in(first_user_signal - began_ + kLaunchSeconds, SIGUSR1);
  if (second_user_signal != 0)
    signal_self_in(second_user_signal - began_ + kLaunchSeconds, SIGUSR2);
}

int SrunSignals::ending() { return ending_signal; }

Watcher::Watcher(const Command& command, int errors)
    : child_(command, ChildSetup{input_.read_end.get(), answers_.write_end.get(), errors, false}) {
  input_.read_end.close();
  answers_.write_end.close();
}

std::optional<std::string> Watcher::await_answer(Deadline deadline) {
  pollfd watched{answers_.read_end.get(), POLLIN, 0};
  while (answer_.empty() || answer_.back() != '\0') {
    if (ending_signal != 0 || last_interrupt != 0 || first_user_signal != 0 ||
        second_user_signal != 0) {
      child_.signal(SIGTERM);
    }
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

bool Watcher::ends_by(Deadline deadline) {
  return await_readable(answers_.read_end.get(), deadline);
}

}  // namespace fabric_diag

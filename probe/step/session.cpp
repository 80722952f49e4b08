#include "step/session.hpp"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <csignal>

#include "step/interruption.hpp"
#include "support/programs.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kMostLauncherOutputBytes = 32 << 10;
// What --cpu-bind=none draws on a site with no task plugin. It must not be quoted as a cause.
constexpr std::string_view kBindingRemark =
    "srun: cluster configuration lacks support for cpu binding\n";
// Neither program's exit shows on a pipe while a helper of its own holds the other end.
constexpr double kExitPollSeconds = 0.02;

}  // namespace

Session::Session(const LaunchCommands& commands) : tasks_(commands.tasks) {
  Pipe input;
  Pipe output;
  Pipe errors;
  step_ = std::make_unique<Child>(
      commands.step,
      ChildSetup{input.read_end.get(), output.write_end.get(), errors.write_end.get()});
  if (commands.launcher) {
    launcher_ = std::make_unique<Child>(
        *commands.launcher, ChildSetup{-1, errors.write_end.get(), errors.write_end.get()});
  }
  input_ = std::move(input.write_end);
  output_ = std::move(output.read_end);
  errors_ = std::move(errors.read_end);
  ::fcntl(input_.get(), F_SETFL, O_NONBLOCK);
}

Session::~Session() { close(Deadline::in(0.3)); }

void Session::send(const std::string& line) {
  unsent_.append(line).append("\n");
  flush();
}

void Session::flush() {
  if (unsent_.empty()) return;
  const ssize_t written = ::write(input_.get(), unsent_.data(), unsent_.size());
  if (written > 0) unsent_.erase(0, static_cast<std::size_t>(written));
  if (written < 0 && errno != EAGAIN && errno != EINTR) unsent_.clear();
}

void Session::pump(Deadline deadline) {
  std::array<pollfd, 3> watched{{{output_.get(), POLLIN, 0},
                                 {errors_.get(), POLLIN, 0},
                                 {unsent_.empty() ? -1 : input_.get(), POLLOUT, 0}}};
  const double pause = output_ ? kExitPollSeconds : 0.001;
  if (::poll(watched.data(), watched.size(), deadline.or_in(pause).poll_milliseconds()) == 0) {
    const Deadline now = Deadline::in(0);
    ended_ = step_->wait(now) || (launcher_ && launcher_->wait(now));
  }
  if (watched[0].revents != 0 && !read_some(output_.get(), unread_)) output_.close();
  if (watched[1].revents != 0 && !read_some(errors_.get(), launcher_output_)) errors_.close();
  if (watched[2].revents != 0) flush();
  while (const auto line = take_line(unread_)) {
    if (auto message = reader_.take(*line, launcher_output_))
      received_.push_back(std::move(*message));
  }
  if (const auto at = launcher_output_.find(kBindingRemark); at != std::string::npos) {
    launcher_output_.erase(at, kBindingRemark.size());
  }
  // What the tasks die of once they have been told to end is no news.
  if (watched[1].revents != 0 && !ending_by_force_) look_for_signal();
  if (ended_) settle_termination();
  launcher_output_.resize(std::min(launcher_output_.size(), kMostLauncherOutputBytes));
}

void Session::look_for_signal() {
  ended_for_failure_ = ended_for_failure_ || says_step_ended_for_failure(launcher_output_);
  const int number = signal_to_tasks(launcher_output_, launcher_ != nullptr);
  if (number == 0 || !has_reached_whole_step(number, launcher_output_, tasks_)) return;
  if (number != SIGTERM) return note_step_signal({number, monotonic_seconds()});
  if (terminated_at_ == 0) terminated_at_ = monotonic_seconds();
}

// Not before the end: one node gives the reason, and other nodes' tasks may be reported first.
void Session::settle_termination() {
  if (terminated_at_ > 0 && !ended_for_failure_) note_step_signal({SIGTERM, terminated_at_});
}

std::optional<Message> Session::next(Deadline deadline) {
  while (received_.empty() && !ended_ && !deadline.passed() && !interrupted()) pump(deadline);
  if (received_.empty()) return std::nullopt;
  Message message = std::move(received_.front());
  received_.pop_front();
  return message;
}

void Session::close(Deadline deadline) {
  input_.close();
  unsent_.clear();
  const auto running = [](const std::unique_ptr<Child>& child) {
    return child && !child->wait(Deadline::in(0));
  };
  const auto drain_until = [&](Deadline limit) {
    while ((running(step_) || running(launcher_)) && !limit.passed()) pump(limit);
  };
  drain_until(deadline.earlier_by(deadline.seconds_left() / 3));
  while (terminated_at_ > 0 && errors_ && !ended_ && !deadline.passed()) pump(deadline);
  settle_termination();
  ending_by_force_ = true;
  // On SIGTERM srun has Slurm kill the step. Only srun gets a signal, never its whole group: its
  // helper process cleans the step up should srun itself have to be killed.
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (running(step_)) ::kill(step_->pid(), signal);
    if (running(launcher_)) launcher_->signal(signal);
    drain_until(signal == SIGTERM ? deadline : Deadline::in(0.1));
  }
  ended_ = true;
}

}  // namespace fabric_diag

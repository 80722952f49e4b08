#include "launch/terminal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <termios.h>

#include "support/deadline.hpp"
#include "support/files.hpp"
#include "support/processes.hpp"

namespace fabric_diag {
namespace {

constexpr const char* kEraseLine = "\r\033[K";

// A file that is reopened has its own offset, so its first writer must be appending too.
bool can_share_errors_of(pid_t pid) {
  struct stat status {};
  if (::stat(fmt::format("/proc/{}/fd/2", pid).c_str(), &status) != 0) return false;
  return !S_ISREG(status.st_mode) || (descriptor_flags(pid, STDERR_FILENO) & O_APPEND) != 0;
}

}  // namespace

void tell_user(std::string text) {
  // srun --pty has put the terminal in raw mode by now.
  termios terminal{};
  if (::tcgetattr(STDERR_FILENO, &terminal) == 0 && (terminal.c_oflag & OPOST) == 0) {
    for (auto at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 2)) {
      text.insert(at, "\r");
    }
  }
  write_all(STDERR_FILENO, text);
}

ProgressLine::ProgressLine() : started_(monotonic_seconds()) {}

ProgressLine::~ProgressLine() {
  if (drawn_ > 0) tell_user(kEraseLine);
}

void ProgressLine::set(std::string activity) {
  activity_ = std::move(activity);
  refresh();
}

void ProgressLine::refresh() {
  const double now = monotonic_seconds();
  if (now - started_ < 2 || now - drawn_ < 0.2 || ::isatty(STDERR_FILENO) == 0) return;
  drawn_ = now;
  tell_user(fmt::format("{}fabric-diag: {} ({:.0f} s)", kEraseLine, activity_, now - started_));
}

void adopt_launchers_error_stream() {
  for (pid_t pid = parent_of(::getppid()); pid > 1; pid = parent_of(pid)) {
    if (!can_share_errors_of(pid)) continue;
    const Descriptor stream(::open(fmt::format("/proc/{}/fd/2", pid).c_str(),
                                   O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    if (stream && ::dup2(stream.get(), STDERR_FILENO) >= 0) return;
  }
}

}  // namespace fabric_diag

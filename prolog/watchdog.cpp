#include "prolog/watchdog.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <optional>

#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// A record is one of these, its text and a NUL.
constexpr char kAllowRecord = 'a';
constexpr char kErrorRecord = 'e';
constexpr char kOutcomeRecord = 'o';  // the code, a space, the text

void send_record(int fd, char kind, std::string text) {
  std::replace(text.begin(), text.end(), '\0', ' ');
  write_all(fd, kind + text + '\0');
}

[[noreturn]] void work_and_exit(int fd, const std::function<Outcome(const Leash&)>& work) {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int nothing = ::open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nothing, stream);
  try {
    const Outcome outcome = work(Leash(fd));
    send_record(fd, kOutcomeRecord, fmt::format("{} {}", outcome.code, outcome.text));
  } catch (const std::exception& error) {
    send_record(fd, kErrorRecord, error.what());
  }
  ::_exit(0);
}

// Slurm may start a script with its standard streams closed, and the work replaces those numbers.
Descriptor above_standard_streams(const Descriptor& fd) {
  return Descriptor(::fcntl(fd.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

std::optional<std::string> next_record(int fd, std::string& unread, Deadline deadline) {
  for (pollfd watched{fd, POLLIN, 0}; unread.find('\0') == std::string::npos;) {
    const int ready = ::poll(&watched, 1, deadline.poll_milliseconds());
    if (ready <= 0 && deadline.passed()) return std::nullopt;
    if (ready > 0 && !read_some(fd, unread)) return kErrorRecord + std::string("its worker died");
  }
  std::string record = unread.substr(0, unread.find('\0'));
  unread.erase(0, record.size() + 1);
  return record;
}

}  // namespace

void Leash::allow(double seconds) const {
  send_record(fd_, kAllowRecord, fmt::format("{}", seconds));
}

Outcome run_watched(double seconds, const std::function<Outcome(const Leash&)>& work) {
  Pipe records;
  const pid_t worker = ::fork();
  if (worker < 0) throw_errno("start", "a process");
  if (worker == 0) work_and_exit(above_standard_streams(records.write_end).get(), work);
  records.write_end.close();

  std::string unread;
  while (const auto record = next_record(records.read_end.get(), unread, Deadline::in(seconds))) {
    const std::string text = record->substr(1);
    if (record->front() == kAllowRecord) {
      seconds = parse_number(text).value_or(0);
      continue;
    }
    ::waitpid(worker, nullptr, WNOHANG);
    if (record->front() == kErrorRecord) throw std::runtime_error(text);
    return {std::stoi(text), text.substr(text.find(' ') + 1)};
  }
  // It is not waited for: a process stuck in a driver or a file server ignores even this.
  ::kill(-worker, SIGKILL);
  ::kill(worker, SIGKILL);
  throw std::runtime_error(fmt::format("the watchdog ended it after {:g} s", seconds));
}

void become_user(uid_t user, gid_t group) {
  if (::geteuid() != 0) return;
  const passwd* const entry = ::getpwuid(user);
  const int grouped =
      entry != nullptr ? ::initgroups(entry->pw_name, group) : ::setgroups(1, &group);
  if (grouped != 0 || ::setgid(group) != 0 || ::setuid(user) != 0) {
    throw_errno("become user", std::to_string(user));
  }
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

}  // namespace fabric_diag

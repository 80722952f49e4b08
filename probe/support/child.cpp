#include "support/child.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <thread>

namespace fabric_diag {
namespace {

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void close_other_descriptors(posix_spawn_file_actions_t& actions) {
  const std::unique_ptr<DIR, int (*)(DIR*)> open(::opendir("/proc/self/fd"), ::closedir);
  while (const dirent* entry = open ? ::readdir(open.get()) : nullptr) {
    const int fd = std::atoi(entry->d_name);
    if (fd > STDERR_FILENO) ::posix_spawn_file_actions_addclose(&actions, fd);
  }
}

struct SpawnOptions {
  explicit SpawnOptions(const ChildSetup& setup) {
    ::posix_spawn_file_actions_init(&actions);
    int target = STDIN_FILENO;
    for (const int source : {setup.input, setup.output, setup.errors}) {
      if (source < 0) {
        ::posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
      } else if (source != target) {
        ::posix_spawn_file_actions_adddup2(&actions, source, target);
      }
      ++target;
    }
    if (!setup.keep_other_descriptors) close_other_descriptors(actions);

    ::posix_spawnattr_init(&attributes);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                (setup.own_group ? POSIX_SPAWN_SETPGROUP : 0));
  }
  SpawnOptions(const SpawnOptions&) = delete;
  SpawnOptions& operator=(const SpawnOptions&) = delete;
  ~SpawnOptions() {
    ::posix_spawn_file_actions_destroy(&actions);
    ::posix_spawnattr_destroy(&attributes);
  }

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

}  // namespace

Variables variables_from(const char* const* environment) {
  Variables variables;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    const std::size_t equals = entry.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
  }
  return variables;
}

Variables current_environment() { return variables_from(environ); }

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  }
  read_end = Descriptor(ends[0]);
  write_end = Descriptor(ends[1]);
}

Child::Child(const Command& command, const ChildSetup& setup) : own_group_(setup.own_group) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment;
  for (const auto& [name, value] : command.environment) environment.push_back(name + "=" + value);
  const SpawnOptions options(setup);
  const int error =
      ::posix_spawn(&pid_, arguments.at(0).c_str(), &options.actions, &options.attributes,
                    c_strings(arguments).data(), c_strings(environment).data());
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot run " + arguments[0]);
  }
}

Child::~Child() {
  signal(SIGKILL);
  // A process stuck in a driver ignores even SIGKILL, and must not hold up its parent.
  wait(Deadline::in(0.5));
}

void Child::signal(int number) const {
  if (!status_) ::kill(own_group_ ? -pid_ : pid_, number);
}

std::optional<ExitStatus> Child::wait(Deadline deadline) {
  for (double pause = 1e-4; !status_; pause = std::min(pause * 1.5, 0.004)) {
    int status = 0;
    const pid_t ended = ::waitpid(pid_, &status, WNOHANG);
    // ECHILD: the host process ignores SIGCHLD or reaped the child itself.
    if (ended == pid_ || (ended < 0 && errno == ECHILD)) {
      status_ = WIFSIGNALED(status) ? ExitStatus{true, WTERMSIG(status)}
                                    : ExitStatus{false, WEXITSTATUS(status)};
    } else if (deadline.passed()) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::duration<double>(pause));
    }
  }
  return status_;
}

}  // namespace fabric_diag

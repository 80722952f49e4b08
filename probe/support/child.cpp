#include "support/child.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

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

std::vector<int> other_descriptors() {
  std::vector<int> found;
  const std::unique_ptr<DIR, int (*)(DIR*)> open(::opendir("/proc/self/fd"), ::closedir);
  while (const dirent* entry = open ? ::readdir(open.get()) : nullptr) {
    const int fd = std::atoi(entry->d_name);
    if (fd > STDERR_FILENO) found.push_back(fd);
  }
  return found;
}

struct Spawn {
  ChildSetup setup;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  std::vector<int> to_close;
  pid_t parent = ::getpid();
  volatile int error = 0;  // set by the child
};

// Runs in the parent's memory, so it makes system calls only. Returns on failure.
void become(const Spawn& spawn) {
  const ChildSetup& setup = spawn.setup;
  if (setup.dies_with_thread) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != spawn.parent) return;
  }
  if (setup.own_group && ::setpgid(0, 0) != 0) return;
  int target = STDIN_FILENO;
  for (const int source : {setup.input, setup.output, setup.errors}) {
    const int fd = source < 0 ? ::open("/dev/null", O_RDWR) : source;
    if (fd != target && ::dup2(fd, target) < 0) return;
    if (fd != target && source < 0) ::close(fd);
    ++target;
  }
  for (const int fd : spawn.to_close) ::close(fd);
  for (int number = 1; number < NSIG; ++number) ::signal(number, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execve(spawn.arguments[0], spawn.arguments.data(), spawn.environment.data());
}

// posix_spawn cannot tie a child to its parent's life, and fork would run srun's own handlers.
pid_t start(Spawn& spawn) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid = ::vfork();
  if (pid == 0) {
    become(spawn);
    spawn.error = errno;
    ::_exit(127);
  }
  if (pid < 0) spawn.error = errno;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid > 0 && spawn.error != 0) ::waitpid(pid, nullptr, 0);
  return pid;
}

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
  Spawn spawn{setup, c_strings(arguments), c_strings(environment),
              setup.keep_other_descriptors ? std::vector<int>() : other_descriptors()};
  pid_ = start(spawn);
  if (spawn.error != 0) {
    throw std::system_error(spawn.error, std::generic_category(), "cannot run " + arguments.at(0));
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
      // srun's helper ends once it sees that srun has, which it cannot while it is stopped.
      if (own_group_) signal(SIGCONT);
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

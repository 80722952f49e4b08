// A child process that cannot outlive its owner. The plugin compiles this too, so it uses the
// standard library only.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "model/variables.hpp"
#include "support/deadline.hpp"
#include "support/descriptor.hpp"

namespace fabric_diag {

struct Command {
  std::vector<std::string> arguments;  // the first is a path: PATH is not searched
  Variables environment;
};

Variables variables_from(const char* const* environment);
Variables current_environment();

// Both ends are closed on exec.
struct Pipe {
  Pipe();
  Descriptor read_end;
  Descriptor write_end;
};

struct ChildSetup {
  int input = -1;  // -1: /dev/null
  int output = -1;
  int errors = -1;
  bool own_group = true;  // it gets no signal from the terminal, and its children die with it
  bool keep_other_descriptors = false;  // a rank needs the socket that PMI_FD names
  // The kernel kills it when the thread that started it ends, even by SIGKILL. Not for one that
  // has an allocation to give back or a report to finish.
  bool dies_with_thread = false;
};

struct ExitStatus {
  bool signalled = false;
  int code = 0;  // the exit status, or the signal
  bool success() const { return !signalled && code == 0; }
};

class Child {
 public:
  // Starts with no signal blocked or ignored. Throws std::system_error if it cannot be run.
  Child(const Command& command, const ChildSetup& setup);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  // Empty if it is still running at the deadline.
  std::optional<ExitStatus> wait(Deadline deadline);

 private:
  pid_t pid_ = -1;
  bool own_group_;
  std::optional<ExitStatus> status_;
};

}  // namespace fabric_diag

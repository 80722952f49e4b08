// In srun: a fabric-diag process that srun waits for.
#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "support/child.hpp"

namespace fabric_diag {

inline constexpr const char* kTooLate = "the fabric-diag command did not finish in time";

// Until it has launched the tasks, srun drops the signals that ask it to end. While this lives,
// the calling thread takes them instead.
class EndingSignals {
 public:
  EndingSignals();
  EndingSignals(const EndingSignals&) = delete;
  EndingSignals& operator=(const EndingSignals&) = delete;
  ~EndingSignals();

  // 0 if none has come.
  static int received();

 private:
  sigset_t sruns_mask_{};
};

class Watcher {
 public:
  // It shares srun's process group, so that Ctrl-C reaches it. `errors` is as in ChildSetup.
  Watcher(const Command& command, int errors);

  // What it writes up to a NUL; empty at the deadline. Throws if it ends first. It is passed any
  // ending signal that comes meanwhile.
  std::optional<std::string> await_answer(Deadline deadline);

  // Closes its standard input, which tells it that the step has ended.
  void dismiss() { input_.write_end.close(); }
  bool ends_by(Deadline deadline) { return child_.wait(deadline).has_value(); }

 private:
  Pipe input_;
  Pipe answers_;
  Child child_;
  std::string answer_;
};

}  // namespace fabric_diag

// Slurm kills a batch step's processes as soon as the script has ended. So that the watcher can
// have the last word, root tells it of that end through one pipe, and waits for it to close
// another. Root reads nothing from it.

#include <sys/wait.h>

#include "model/handover.hpp"
#include "spank/plugin.hpp"

namespace fabric_diag {
namespace {

struct BatchPipes {
  Pipe script_end;
  Pipe answers;
};

std::optional<BatchPipes> batch_pipes;

}  // namespace

void prepare_batch_watcher() { batch_pipes.emplace(); }

void hand_over_batch_watcher() {
  if (batch_pipes) batch_pipes->answers.write_end.close();
}

void start_batch_watcher(Command command, Deadline deadline) {
  if (!batch_pipes) return;
  command.arguments.push_back("--script=" + std::to_string(::getpid()));
  start_watcher(std::move(command), {batch_pipes->script_end.read_end.get(),
                                     batch_pipes->answers.write_end.get(), STDERR_FILENO});
  batch_pipes->answers.write_end.close();
  await_readable(batch_pipes->answers.read_end.get(), deadline);
}

void end_batch_watcher(spank_t spank) {
  if (!batch_pipes) return;
  const int status = step_item<int>(spank, S_TASK_EXIT_STATUS);
  const char ending = WIFSIGNALED(status) ? kScriptKilled
                      : status == 0       ? kScriptSucceeded
                                          : kScriptFailed;
  write_all(batch_pipes->script_end.write_end.get(), {&ending, 1});
  await_hang_up(batch_pipes->answers.read_end.get(), Deadline::in(kBatchEndSeconds));
  batch_pipes.reset();
}

}  // namespace fabric_diag

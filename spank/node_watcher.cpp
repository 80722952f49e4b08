// `fabric-diag watch-node` runs as the user beside a step's tasks. Root tells it through one pipe
// of tasks that fail, and holds the end of another, whose closing kills it. Root reads nothing from
// it.

#include <fcntl.h>

#include "model/handover.hpp"
#include "spank/held_signals.hpp"
#include "spank/plugin.hpp"

namespace fabric_diag {
namespace {

// For its last words, which take a millisecond unless the node is crowded.
constexpr double kGoodbyeSeconds = 0.1;
constexpr double kGoodbyeAfterFailureSeconds = 0.5;

struct WatcherPipes {
  Pipe failures;
  Pipe lifeline;
  std::uint32_t running_tasks;
  bool has_a_task_failed = false;
};

std::optional<WatcherPipes> watcher_pipes;

// Even if it is stopped or stuck then, or has yet to run, and however Slurm tracks processes.
void kill_with_step(pid_t watcher, const Descriptor& lifeline) {
  ::fcntl(lifeline.get(), F_SETOWN, watcher);
  ::fcntl(lifeline.get(), F_SETSIG, SIGKILL);
  ::fcntl(lifeline.get(), F_SETFL, O_ASYNC);
}

}  // namespace

void start_watcher(Command command, const ChildSetup& setup, const Descriptor* lifeline) {
  command.environment[kOwnStepVariable] = "1";
  in_orphan([&] {
    const Child watcher(command, setup);
    if (lifeline != nullptr) kill_with_step(watcher.pid(), *lifeline);
    ::_exit(0);  // before it would be killed
  });
}

void prepare_node_watcher(std::uint32_t tasks) {
  watcher_pipes = WatcherPipes{{}, {}, tasks};
  ::fcntl(watcher_pipes->failures.write_end.get(), F_SETFL, O_NONBLOCK);
}

void hand_over_node_watcher() {
  if (watcher_pipes) watcher_pipes->lifeline.write_end.close();
}

void start_node_watcher(Command command) {
  if (!watcher_pipes) return;
  const Descriptor& lifeline = watcher_pipes->lifeline.write_end;
  start_watcher(std::move(command), {watcher_pipes->failures.read_end.get(), lifeline.get()},
                &lifeline);
}

void tell_node_watcher(spank_t spank) {
  if (!watcher_pipes) return;
  const TaskFailure failure{step_item<std::uint32_t>(spank, S_TASK_GLOBAL_ID),
                            step_item<int>(spank, S_TASK_EXIT_STATUS)};
  if (failure.wait_status != 0) {
    watcher_pipes->has_a_task_failed = true;
    write_all(watcher_pipes->failures.write_end.get(),
              {reinterpret_cast<const char*>(&failure), sizeof failure});
  }
  if (--watcher_pipes->running_tasks > 0) return;
  watcher_pipes->failures.write_end.close();
  await_hang_up(watcher_pipes->lifeline.read_end.get(),
                Deadline::in(watcher_pipes->has_a_task_failed ? kGoodbyeAfterFailureSeconds
                                                              : kGoodbyeSeconds));
  watcher_pipes.reset();
}

}  // namespace fabric_diag

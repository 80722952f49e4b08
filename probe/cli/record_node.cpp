// Started by the plugin on each node, as the user, before the node's first task, which waits for
// the end of standard output. Where there is a task prolog, it is started again after that.

#include <fcntl.h>

#include "cli/commands.hpp"
#include "cli/step_place.hpp"
#include "model/handover.hpp"
#include "step/interruption.hpp"
#include "step/node/recorder.hpp"
#include "step/terminal.hpp"
#include "support/processes.hpp"
#include "support/programs.hpp"
#include "support/self_signal.hpp"

namespace fabric_diag {
namespace {

struct RecordOptions {
  StepPlace place;
  std::vector<std::string> tasks;  // RANK=CPUS
  int megabytes = 0;
  bool tools_only = false;
  bool may_stay = false;  // the step's end waits for the end of standard error
};

// Goes on in a process that is no child of the task, and lets the task start.
void stay_behind() {
  const pid_t orphan = ::fork();
  if (orphan < 0) return;
  ::setpgid(orphan, 0);
  if (orphan > 0) ::_exit(0);
  limit_own_life(2 * kLongestStepEndSeconds);
  ::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO);
  close_output_streams();
}

void record(const RecordOptions& options) {
  SnapshotRequest request;
  request.environment = current_environment();
  request.limits_pending = true;
  for (const std::string& task : options.tasks) {
    const std::size_t equals = task.find('=');
    request.tasks.push_back({std::stoi(task.substr(0, equals)), task.substr(equals + 1)});
  }
  const StepPlace& place = options.place;
  const JobFolder folder = place.join(request.environment);
  StepInfo step = folder.load_step(place.step);
  if (step.request.watch) write_all(STDOUT_FILENO, {&kAnswerWatch, 1});
  const bool is_component = !place.reports.empty();
  if (const auto program =
          is_component ? find_program(place.program, request.environment) : std::nullopt) {
    step.program = std::filesystem::absolute(*program).lexically_normal();
  }
  record_node(folder, step, request, options.megabytes, options.tools_only,
              options.may_stay && !is_component ? stay_behind : nullptr);
}

}  // namespace

void declare_record_node(CommandLine& root) {
  const auto options = std::make_shared<RecordOptions>();
  CommandLine command = root.subcommand("record-node");
  options->place.declare(command);
  command.option("--megabytes", options->megabytes, "");
  command.flag("--tools-only", options->tools_only, "");
  command.flag("--may-stay", options->may_stay, "");
  command.option("tasks", options->tasks, "");
  command.on_run([options](const std::string&) {
    // Those of slurmstepd, the task's parent, are meant for the task.
    echo_interruptions(parent_of(::getppid()));
    try {
      record(*options);
    } catch (const std::exception&) {
      // srun tells the user if a node has not reported.
    }
    close_output_streams();
    return 0;
  });
}

}  // namespace fabric_diag

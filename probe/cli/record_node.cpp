// Started by the plugin on each node, as the user, before the node's first task, which waits for
// the end of standard output. Where there is a task prolog, it is started again after that.

#include <fcntl.h>

#include "cli/commands.hpp"
#include "slurm/commands.hpp"
#include "step/interruption.hpp"
#include "step/node/recorder.hpp"
#include "step/terminal.hpp"
#include "support/programs.hpp"

namespace fabric_diag {
namespace {

struct RecordOptions {
  std::string step_folder;
  std::vector<std::string> tasks;  // RANK=CPUS
  int megabytes = 0;
  bool tools_only = false;
  bool may_stay = false;  // the step's end waits for the end of standard error
  std::string step;
  // For a component of a heterogeneous step, in place of the step's folder.
  std::string reports;
  std::string job;
  std::string program;
};

// Goes on in a process that is no child of the task, and lets the task start.
void stay_behind() {
  const pid_t orphan = ::fork();
  if (orphan < 0) return;
  ::setpgid(orphan, 0);
  if (orphan > 0) ::_exit(0);
  ::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO);
  close_output_streams();
}

void record_component(const RecordOptions& options, const SnapshotRequest& request) {
  JobIdentity job = job_from_environment(request.environment);
  job.id = options.job;
  const JobFolder folder = JobFolder::join(JobFolder::path_for(options.reports, job));
  StepInfo step = folder.load_step(options.step);
  if (const auto program = find_program(options.program, request.environment)) {
    step.program = std::filesystem::absolute(*program).lexically_normal();
  }
  record_node(folder, step, request, options.megabytes, options.tools_only);
}

void record(const RecordOptions& options) {
  SnapshotRequest request;
  request.environment = current_environment();
  request.limits_pending = true;
  for (const std::string& task : options.tasks) {
    const std::size_t equals = task.find('=');
    request.tasks.push_back({std::stoi(task.substr(0, equals)), task.substr(equals + 1)});
  }
  if (!options.reports.empty()) {
    record_component(options, request);
  } else {
    const JobFolder folder = JobFolder::join(job_folder_of(options.step_folder));
    record_node(folder, folder.load_step(options.step), request, options.megabytes,
                options.tools_only, options.may_stay ? stay_behind : nullptr);
  }
}

}  // namespace

void declare_record_node(CommandLine& root) {
  const auto options = std::make_shared<RecordOptions>();
  CommandLine command = root.subcommand("record-node");
  command.option("--step-folder", options->step_folder, "");
  command.option("--megabytes", options->megabytes, "");
  command.flag("--tools-only", options->tools_only, "");
  command.flag("--may-stay", options->may_stay, "");
  command.option("--reports", options->reports, "");
  command.option("--job", options->job, "");
  command.option("--step", options->step, "");
  command.option("--program", options->program, "");
  command.option("tasks", options->tasks, "");
  command.on_run([options](const std::string&) {
    echo_interruptions();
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

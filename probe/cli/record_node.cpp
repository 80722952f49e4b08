// Started by the plugin on each node, as the user, before the node's first task.

#include "cli/commands.hpp"
#include "launch/checked_config.hpp"
#include "launch/node/recorder.hpp"
#include "launch/plan.hpp"
#include "launch/publishing.hpp"
#include "launch/slurm.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"
#include "support/utc.hpp"

namespace fabric_diag {
namespace {

struct RecordOptions {
  std::string step_folder;         // for a step that srun watches
  std::string batch_option;        // for a batch script, which nothing watches
  std::vector<std::string> tasks;  // RANK=CPUS
  int megabytes = 0;
  // For a component of a heterogeneous step, in place of the step's folder.
  std::string reports;
  std::string job;
  std::string step;
  std::string program;
};

void record_batch_step(const RecordOptions& options, const std::string& config_file,
                       const SnapshotRequest& request) {
  StepInfo step;
  step.job = job_from_environment(request.environment);
  step.job.work_dir = std::filesystem::current_path();
  step.id = "batch";
  step.kind = StepKind::Batch;
  step.request = parse_request(options.batch_option);
  step.started = utc_now();
  step.nodes = {value_of(request.environment, "SLURMD_NODENAME")};
  step.config = load_checked_config(config_file);
  const JobFolder folder = JobFolder::create(reports_parent(step), step.job);
  plan_probe(step, {request.environment, "", step.job.nodes, 0, folder.private_folder()});
  folder.save_step(step);
  record_node(folder, step, request, options.megabytes);
  folder.merge_snapshots(step.id);
  publish(folder, judge(folder.load_evidence(step.id)));
}

void record_component(const RecordOptions& options, const SnapshotRequest& request) {
  JobIdentity job = job_from_environment(request.environment);
  job.id = options.job;
  const JobFolder folder = JobFolder::open(JobFolder::path_for(options.reports, job));
  StepInfo step = folder.load_step(options.step);
  if (const auto program = find_program(options.program, request.environment)) {
    step.program = std::filesystem::absolute(*program).lexically_normal();
  }
  record_node(folder, step, request, options.megabytes);
}

int record(const RecordOptions& options, const std::string& config_file) {
  SnapshotRequest request;
  request.environment = current_environment();
  request.limits_pending = true;
  for (const std::string& task : options.tasks) {
    const std::size_t equals = task.find('=');
    request.tasks.push_back({std::stoi(task.substr(0, equals)), task.substr(equals + 1)});
  }
  if (!options.reports.empty()) {
    record_component(options, request);
  } else if (options.step_folder.empty()) {
    record_batch_step(options, config_file, request);
  } else {
    const JobFolder folder = JobFolder::open(options.step_folder);
    record_node(folder, folder.load_step(step_id_in(options.step_folder)), request,
                options.megabytes);
  }
  return 0;
}

}  // namespace

void declare_record_node(CommandLine& root) {
  const auto options = std::make_shared<RecordOptions>();
  CommandLine command = root.subcommand("record-node");
  command.option("--step-folder", options->step_folder, "");
  command.option("--batch", options->batch_option, "");
  command.option("--megabytes", options->megabytes, "");
  command.option("--reports", options->reports, "");
  command.option("--job", options->job, "");
  command.option("--step", options->step, "");
  command.option("--program", options->program, "");
  command.option("tasks", options->tasks, "");
  command.on_run([options](const std::string& config) { return record(*options, config); });
}

}  // namespace fabric_diag

// Started by the plugin on each node, as the user, before the node's first task.

#include "cli/commands.hpp"
#include "launch/node/recorder.hpp"
#include "launch/slurm.hpp"
#include "launch/step_report.hpp"
#include "launch/step_watch.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

struct RecordOptions {
  std::string step_folder;         // for a step that srun watches
  std::string batch_option;        // for a batch script, which nothing watches
  std::vector<std::string> tasks;  // RANK=CPUS
};

void record_batch_step(const std::string& option, const std::string& config_file,
                       const SnapshotRequest& request) {
  StepInfo step;
  step.job = job_from_environment(request.environment);
  step.job.work_dir = std::filesystem::current_path();
  step.id = "batch";
  step.kind = StepKind::Batch;
  step.request = parse_request(option);
  step.started = utc_now();
  step.nodes = {value_of(request.environment, "SLURMD_NODENAME")};
  step.config = load_checked_config(config_file);
  const JobFolder folder = JobFolder::create(reports_parent(step), step.job);
  plan_probe(step, {request.environment, "", step.job.nodes, 0, folder.private_folder()});
  folder.save_step(step);
  record_node(folder, step, request);
  folder.merge_snapshots(step.id);
  publish(folder, judge(folder.load_evidence(step.id)));
}

int record(const RecordOptions& options, const std::string& config_file) {
  SnapshotRequest request;
  request.environment = current_environment();
  request.limits_pending = true;
  for (const std::string& task : options.tasks) {
    const std::size_t equals = task.find('=');
    request.tasks.push_back({std::stoi(task.substr(0, equals)), task.substr(equals + 1)});
  }
  if (options.step_folder.empty()) {
    record_batch_step(options.batch_option, config_file, request);
  } else {
    const JobFolder folder = JobFolder::open(options.step_folder);
    record_node(folder, folder.load_step(step_id_in(options.step_folder)), request);
  }
  return 0;
}

}  // namespace

void declare_record_node(CommandLine& root) {
  const auto options = std::make_shared<RecordOptions>();
  CommandLine command = root.subcommand("record-node");
  command.option("--step-folder", options->step_folder, "");
  command.option("--batch", options->batch_option, "");
  command.option("tasks", options->tasks, "");
  command.on_run([options](const std::string& config) { return record(*options, config); });
}

}  // namespace fabric_diag

// Started by the plugin, as the user, before a batch script. It writes to standard output when the
// script may start, and is told on standard input how that ended. Standard error is the job's.

#include "cli/commands.hpp"
#include "model/handover.hpp"
#include "slurm/commands.hpp"
#include "step/container/job_container.hpp"
#include "step/interruption.hpp"
#include "step/nccl_plan.hpp"
#include "step/terminal.hpp"
#include "support/child.hpp"
#include "support/utc.hpp"
#include "workflows/batch_watch.hpp"
#include "workflows/checked_config.hpp"

namespace fabric_diag {
namespace {

struct BatchOptions {
  std::string option;
  int script = 0;
  std::string file;  // the script's
  int megabytes = 0;
};

StepInfo described_batch_step(const Request& request, const Variables& environment,
                              const std::string& config_file) {
  StepInfo step;
  step.job = job_from_environment(environment);
  step.job.work_dir = std::filesystem::current_path();
  step.id = "batch";
  step.kind = StepKind::Batch;
  step.request = request;
  step.started = utc_now();
  step.nodes = {value_of(environment, "SLURMD_NODENAME")};
  step.config = load_checked_config(config_file);
  return step;
}

int watch_batch(const BatchOptions& options, const std::string& config_file) {
  catch_interruptions();
  Variables environment = current_environment();
  environment.erase(kOwnStepVariable);
  const Request request = parse_request(options.option);
  try {
    StepInfo step = described_batch_step(request, environment, config_file);
    if (const std::string runtime = runtime_of_script(options.file, environment);
        !runtime.empty()) {
      step.container = {runtime, "only what srun or mpirun starts is followed into one"};
    } else if (environment.count("SLURM_JOB_GPUS") != 0) {
      look_for_nccl(step, {environment, {}, {options.file}, {}}, std::nullopt);
    }
    BatchWatch watch(std::move(step), environment, options.megabytes);
    write_all(STDOUT_FILENO, {&kAnswerIgnore, 1});
    watch.follow(options.script, STDIN_FILENO);
  } catch (const std::exception& error) {
    if (request.mode == Mode::Probe) {
      tell_user(std::string("fabric-diag: no report for the batch script: ") + error.what() + "\n");
    }
  }
  close_output_streams();
  return 0;
}

}  // namespace

void declare_watch_batch(CommandLine& root) {
  const auto options = std::make_shared<BatchOptions>();
  CommandLine command = root.subcommand("watch-batch");
  command.required("--option", options->option, "");
  command.required("--script", options->script, "");
  command.option("--file", options->file, "");
  command.option("--megabytes", options->megabytes, "");
  command.on_run([options](const std::string& config) { return watch_batch(*options, config); });
}

}  // namespace fabric_diag

#include <fmt/core.h>

#include "cli/allocation_options.hpp"
#include "cli/commands.hpp"
#include "measure/like_application.hpp"
#include "report/render.hpp"
#include "step/interruption.hpp"
#include "step/nccl_plan.hpp"
#include "workflows/checked_config.hpp"
#include "workflows/other_job.hpp"
#include "workflows/publishing.hpp"
#include "workflows/step_watch.hpp"

namespace fabric_diag {
namespace {

struct RunOptions {
  AllocationOptions launch;
  std::string job;  // "": the one that this runs in
  std::string tests;
  int budget_seconds = 30;
  bool dry_run = false;
  bool json = false;
};

int print_commands(const PlannedRun& planned) {
  if (!planned.plan.obstacle.empty()) throw std::runtime_error(planned.plan.obstacle);
  if (const auto& nccl = planned.plan.nccl) {
    fmt::print("# {}: {}\n", name_of(nccl->family), nccl->library.path);
  } else {
    fmt::print("# {}: {}\n", name_of(planned.plan.mpi.family), planned.plan.mpi.library.path);
  }
  if (!planned.step.compile_command.empty()) fmt::print("{}\n", planned.step.compile_command);
  fmt::print("{}\n", planned.step.launch_command);
  return 0;
}

int run_in_allocation(RunOptions options, const std::string& config_file) {
  options.launch.request.budget_seconds = options.budget_seconds;
  // A running job is using its GPUs.
  options.launch.request.tests.gpu = options.job.empty();
  if (!options.tests.empty()) options.launch.request.tests = parse_tests(options.tests);
  const Config config = load_checked_config(config_file);
  PlannedRun planned = options.job.empty()
                           ? plan_in_allocation(options.launch, config, current_environment())
                           : plan_in_running_job(options.job, options.launch, config);
  follow_application(planned.plan, planned.step);
  if (planned.plan.devices.has_gpus() && !planned.step.program.empty()) {
    const StepCommand command{planned.plan.environment, {}, {planned.step.program}, {}};
    if (const auto nccl = look_for_nccl(planned.step, command, std::nullopt))
      turn_to_nccl(planned.plan, planned.step, *nccl);
  }
  if (options.dry_run) return print_commands(planned);

  catch_interruptions();
  const JobFolder folder = JobFolder::create(reports_parent(planned.step), planned.step.job);
  const std::string step = probe_in_allocation(planned, folder);
  const Report report = judge(folder.load_evidence(step));
  const Report published = publish(folder, report);
  announce(folder, report);
  if (options.json) fmt::print("{}", render_json(published));
  if (planned.plan.obstacle.empty()) note_probe_in_batch_report(folder, step);
  return exit_code(report.diagnosis.verdict);
}

void declare_describe_job(CommandLine& root) {
  const auto job_ids = std::make_shared<std::vector<std::string>>();
  const auto step = std::make_shared<std::string>();
  CommandLine task = root.subcommand("describe-job");
  task.repeated("--job", *job_ids, "");
  task.option("--step", *step, "");
  task.on_run([job_ids, step](const std::string&) {
    return write_all(STDOUT_FILENO, describe_job_process(*job_ids, *step)) ? 0 : 1;
  });
}

}  // namespace

void declare_run(CommandLine& root) {
  const auto options = std::make_shared<RunOptions>();
  CommandLine command = root.subcommand("run", "Probe this allocation's nodes; needs no plugin");
  command.option("--job", options->job, "Probe this running job of yours, from anywhere");
  command.flag("--dry-run", options->dry_run, "Only print the compile and srun commands");
  command.number("--ntasks", options->launch.tasks, 2, 1 << 24, "Probe ranks in all");
  command.number("--ppn", options->launch.request.ranks_per_node, 1, 1024, "Probe ranks per node");
  command.option("--tests", options->tests, "all, or some of pairs+collectives+load+gpu");
  command.number("--budget", options->budget_seconds, 1, 86400,
                 "Most seconds to take (default 30)");
  declare_launch_options(command, options->launch);
  command.flag("--quiet", options->launch.request.quiet, "Print nothing when the verdict is ok");
  command.flag("--json", options->json, "Also print report.json");
  command.on_run(
      [options](const std::string& config) { return run_in_allocation(*options, config); });
  declare_describe_job(root);
}

}  // namespace fabric_diag

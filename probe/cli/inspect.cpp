#include <fmt/core.h>

#include "cli/commands.hpp"
#include "report/render.hpp"
#include "step/interruption.hpp"
#include "support/child.hpp"
#include "support/utc.hpp"
#include "workflows/checked_config.hpp"
#include "workflows/inspect/as_owner.hpp"
#include "workflows/inspect/inspector.hpp"
#include "workflows/inspect/visit.hpp"
#include "workflows/publishing.hpp"
#include "workflows/step_watch.hpp"

namespace fabric_diag {
namespace {

struct InspectOptions {
  std::string job;
  std::string dir;
  VisitOptions visit;
  bool json = false;
};

struct InspectTaskOptions {
  std::vector<std::string> job_ids;
  std::string resume;
  std::string except;
};

int inspect_own_job(StepInfo step, const InspectOptions& options) {
  const RunningJob job = find_running_job(options.job, current_environment());
  step.job = job.identity;
  step.kind = StepKind::Inspect;
  step.started = utc_now();
  catch_interruptions();
  const JobFolder folder = JobFolder::create(reports_parent(step), step.job);
  const Report report = judge(folder.load_evidence(visit_job(job, step, options.visit, folder)));
  const Report published = publish(folder, report);
  announce(folder, report);
  if (options.json) fmt::print("{}", render_json(published));
  return exit_code(report.diagnosis.verdict);
}

int inspect_job(const InspectOptions& options, const std::string& config_file) {
  const double window_seconds = options.visit.window_seconds;
  if (!(window_seconds >= 0.5 && window_seconds <= 600)) {
    throw std::runtime_error("--window takes from 0.5 to 600 seconds");
  }
  StepInfo step;
  step.config = load_checked_config(config_file);
  if (!options.dir.empty()) step.request.dir = std::filesystem::absolute(options.dir);
  const auto inspect = [&] { return inspect_own_job(step, options); };
  if (::getuid() != 0) return inspect();
  const JobOwner owner = find_owner(options.job, current_environment());
  return owner.user == 0 ? inspect() : as_owner_of(owner, inspect);
}

void declare_inspect_task(CommandLine& root) {
  const auto options = std::make_shared<InspectTaskOptions>();
  CommandLine task = root.subcommand("inspect-task");
  task.repeated("--job", options->job_ids, "");
  task.option("--resume", options->resume, "");
  task.option("--except", options->except, "");
  task.on_run([options](const std::string&) {
    if (options->resume.empty()) {
      run_inspector(options->job_ids);
    } else {
      resume_ranks(options->job_ids, options->resume, options->except);
    }
    return 0;
  });
}

}  // namespace

void declare_inspect(CommandLine& root) {
  const auto options = std::make_shared<InspectOptions>();
  CommandLine command =
      root.subcommand("inspect", "Look into a job that is running or hanging; needs no plugin");
  command.flag("--stacks", options->visit.stacks,
               "Group the ranks by call stack, which stops each for a moment");
  command.option("--window", options->visit.window_seconds, "Seconds to watch (default 2)");
  command.option("--dir", options->dir, "Where the report goes (default: the job's directory)");
  command.flag("--json", options->json, "Also print report.json");
  command.required("JOBID", options->job, "As squeue prints it; add .STEP to choose a step");
  command.on_run([options](const std::string& config) { return inspect_job(*options, config); });
  declare_inspect_task(root);
}

}  // namespace fabric_diag

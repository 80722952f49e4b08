#include "launch/step_watch.hpp"

#include <fmt/core.h>

#include <thread>

#include "launch/interruption.hpp"
#include "launch/memory_needs.hpp"
#include "launch/mpirun_line.hpp"
#include "launch/mpirun_step.hpp"
#include "launch/node/recorder.hpp"
#include "launch/publishing.hpp"
#include "launch/rails.hpp"
#include "launch/shape.hpp"
#include "launch/terminal.hpp"
#include "store/codec.hpp"
#include "support/programs.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Longer than a probe can take within a step's credential.
constexpr double kAbandonedProbeSeconds = 120;
// The nodes get this long before a partial report is made. It is Slurm's patience with a launch.
constexpr double kStragglerSeconds = 20;

// srun leaves it to the nodes to find the program, which they do from the step's directory.
std::string located_program(const StepInfo& step, const Variables& environment) {
  for (const Path& candidate : {Path(step.program), Path(step.job.work_dir) / step.program}) {
    if (const auto found = find_program(candidate, environment)) {
      return std::filesystem::absolute(*found).lexically_normal();
    }
  }
  return step.program;
}

}  // namespace

void note_probe_in_batch_report(const JobFolder& folder, const std::string& probed_step) {
  if (!path_exists(folder.private_step("batch") / "step.json")) return;
  StepInfo batch = folder.load_step("batch");
  if (!batch.probed_in_step.empty()) return;
  batch.probed_in_step = probed_step;
  folder.save_step(batch);
  publish(folder, judge(folder.load_evidence(batch.id)));
}

StepWatch::StepWatch(StepInfo step, const StepSetting& setting, Deadline budget)
    : step_(std::move(step)),
      budget_(budget),
      folder_(JobFolder::create(reports_parent(step_), step_.job)),
      reporter_(folder_, step_.id),
      environment_(current_environment()),
      expected_nodes_(step_.nodes) {
  if (is_launcher_daemon(step_.program)) look_through_mpirun(step_, environment_);
  if (!step_.program.empty()) step_.program = located_program(step_, environment_);
  plan_ = plan_probe(step_, {environment_, setting.srun, step_.nodes, 0, folder_.private_folder(),
                             setting.component});
  plan_.node_megabytes = setting.node_megabytes;
  if (plan_.obstacle.empty()) plan_.obstacle = lack_of_memory(plan_);
  // srun has shown one component's program. That names the MPI of all, but not what they run.
  if (setting.components > 1) step_.program.clear();
  if (step_.request.mode == Mode::Probe) {
    step_.probe_key = digest(fmt::format("{} {} {}", fold_hosts(plan_.nodes), plan_.tasks,
                                         plan_.methods.front().description()) +
                             mpi_environment_key(plan_.mpi, plan_.environment));
  }
  folder_.save_step(step_);
}

void StepWatch::once_per_job(const std::string& key, const std::function<ProbeRun(Deadline)>& run) {
  const Path record = folder_.shared_file(Shared::Probe, key);
  // A concurrent step may be probing. Starting this one's application would spoil the timings.
  while (!folder_.claim_shared(Shared::Probe, key, kAbandonedProbeSeconds)) {
    if (path_exists(record) || budget_.passed() || interrupted()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  // Judging and writing the report come out of the budget as well.
  const double reporting_seconds = std::min(0.3 + 0.003 * plan_.tasks, budget_.seconds_left() / 4);
  ProbeRun result;
  try {
    result = run(budget_.earlier_by(reporting_seconds));
    result.step = step_.id;
    if (!interrupted()) return save(record, result);
  } catch (const std::exception&) {
    folder_.release_shared(Shared::Probe, key);
    throw;
  }
  // The next step should probe again, so this one keeps its part under a name of its own.
  folder_.release_shared(Shared::Probe, key);
  if (key != step_.probe_key) return;
  step_.probe_key = "step-" + step_.id;
  folder_.save_step(step_);
  save(folder_.shared_file(Shared::Probe, step_.probe_key), result);
}

void StepWatch::probe() {
  once_per_job(step_.probe_key, [&](Deadline deadline) {
    return probe_all_rails(plan_, step_.config.expect, folder_, deadline).run;
  });
  const Path record = folder_.shared_file(Shared::Probe, step_.probe_key);
  if (step_.tasks <= plan_.tasks || interrupted() || !path_exists(record)) return;
  const auto probe = load<ProbeRun>(record);
  if (!needs_shape_test(step_, plan_, probe)) return;
  once_per_job(shape_key(step_), [&](Deadline deadline) {
    return test_shape(plan_, step_.tasks, probe, folder_, deadline);
  });
}

bool StepWatch::prepare() {
  bool has_snapshots = false;
  if (step_.request.mode == Mode::Probe) {
    probe();
    has_snapshots = plan_.obstacle.empty();
  }
  if (!has_snapshots && step_.request.strict) {
    // The application's own snapshots would come too late to stop it.
    folder_.save_merged_snapshots(step_.id, survey_nodes(plan_, folder_, budget_));
    has_snapshots = true;
  }
  if (has_snapshots) reporter_.report();
  if (!step_.request.strict || !reporter_.found_fault()) return true;
  reporter_.finish_refused();
  return false;
}

void StepWatch::follow(const std::function<bool(double)>& step_ends) {
  // Open MPI starts no daemon on the node where mpirun runs, which is this one.
  const std::string here = value_of(environment_, "SLURMD_NODENAME");
  if (is_one_of(here, step_.nodes) && !is_one_of(here, expected_nodes_)) {
    SnapshotRequest request;
    // As the daemons get it: mpirun turns options such as --map-by into variables.
    request.environment = current_environment();
    record_node(folder_, step_, request, plan_.node_megabytes);
  }

  // Each look goes to a shared file system, so the looks grow rarer.
  double pause = 0.01 + 1e-4 * static_cast<double>(expected_nodes_.size());
  bool ended = false;
  const auto wait_until = [&](const std::function<bool()>& done, Deadline deadline) {
    while (!ended && !deadline.passed() && !done()) {
      ended = step_ends(pause);
      pause = std::min(pause * 1.15, 5.0);
    }
  };
  std::vector<std::string> awaited = expected_nodes_;
  const auto all_are_in = [&] { return folder_.tick_off_snapshots(step_.id, awaited); };
  // If none comes at all, the folder is likely not shared, and the user should hear of it.
  wait_until([&] { return folder_.has_unmerged_snapshots(step_.id); },
             Deadline::in(kStragglerSeconds));
  wait_until(all_are_in, Deadline::in(kStragglerSeconds));
  if (!ended && !all_are_in()) {
    reporter_.report_so_far();
    wait_until(all_are_in, Deadline::in(1e9));
  }
  const std::set<Path> tools = folder_.tool_records(folder_.merge_snapshots(step_.id));
  wait_until([&] { return std::all_of(tools.begin(), tools.end(), path_exists); },
             Deadline::in(kToolSeconds + 2));
  reporter_.report();
  reporter_.finish();
  if (step_.request.mode == Mode::Probe && plan_.obstacle.empty()) {
    note_probe_in_batch_report(folder_, step_.id);
  }
}

}  // namespace fabric_diag

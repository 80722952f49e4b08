#include "measure/shape.hpp"

#include <fmt/core.h>

#include "collect/snapshot.hpp"
#include "measure/groups/team_tests.hpp"
#include "measure/pairs/lanes.hpp"
#include "measure/startup.hpp"
#include "slurm/commands.hpp"
#include "step/interruption.hpp"
#include "step/memory_needs.hpp"

namespace fabric_diag {
namespace {

// Every rank's replies pass through one process.
constexpr int kMostShapeTasks = 32768;
constexpr int kMostShapePeers = 128;
constexpr double kShapeMessagingSeconds = 3;
constexpr double kShapePatienceSeconds = 3;

// The tasks that failed to exchange messages with their peer; none if all went well.
std::set<int> exchange_with_many_peers(Agents& agents, Deadline deadline, int& peers_met) {
  const int tasks = static_cast<int>(agents.members().size());
  const experiment::Transfer first_pieces{0, 1e-5};
  const std::vector<int> rounds = round_order(tasks);
  const Deadline enough = deadline.or_in(kShapeMessagingSeconds);
  for (std::size_t i = 1; i < rounds.size() && peers_met < kMostShapePeers && !enough.passed();
       ++i) {
    const auto replies =
        agents.exchange({first_pieces, kShapePatienceSeconds, {{}, {rounds[i]}, tasks}}, deadline);
    if (interrupted() || (deadline.passed() && agents.exits().empty())) break;
    std::set<int> failed;
    for (const Member& member : agents.members()) {
      const auto& reply = replies[member.greeting.world_rank];
      if (!reply ||
          (!reply->readings.empty() && reply->readings[0].progress != Progress::Complete)) {
        failed.insert(member.record.task);
      }
    }
    if (!failed.empty()) return failed;
    peers_met += rounds[i] >= 0 ? 1 : 0;
  }
  return {};
}

void record_failed_exchange(const Agents& agents, const std::set<int>& failed, ProbeRun& run) {
  const bool died = !agents.exits().empty();
  run.outcome = died || !agents.usable() ? ProbeOutcome::StartupFailure : ProbeOutcome::StartupHang;
  for (RankRecord& rank : run.ranks) {
    rank = agents.members()[rank.task].record;
    rank.phase = Phase::FirstMessage;
    rank.waiting_for_peers =
        died ? rank.task != agents.exits().front() : failed.count(rank.task) == 0;
  }
}

std::string obstacle_to_shape(const ProbePlan& plan, const ProbeRun& probe, Deadline deadline) {
  if (plan.tasks > kMostShapeTasks) return fmt::format("it has over {} tasks", kMostShapeTasks);
  if (deadline.seconds_left() < 3 * probe.startup_seconds + 2) return "the budget ran out";
  return lack_of_memory(plan);
}

}  // namespace

bool needs_shape_test(const StepInfo& step, const ProbePlan& plan, const ProbeRun& probe) {
  // mpirun takes longer over it, and is asked only for the collectives.
  const bool has_more_ranks =
      step.kind == StepKind::Srun ? step.tasks > plan.tasks : plan.application_ranks > plan.tasks;
  return has_more_ranks && !plan.nccl && probe.timings.all_pairs_pass();
}

ProbeRun test_shape(ProbePlan plan, int tasks, const ProbeRun& probe, const JobFolder& folder,
                    Deadline deadline) {
  ProbeRun run;
  plan.tasks = tasks;
  run.problem = obstacle_to_shape(plan, probe, deadline);
  if (!run.problem.empty()) return run;
  const LaunchMethod& method = plan.method_of(probe);
  const double start = monotonic_seconds();
  const Deadline work_end = deadline.earlier_by(std::min(2.0, deadline.seconds_left() / 5));
  ProgressLine progress;
  progress.set(fmt::format("starting MPI with {} ranks", tasks));
  Agents agents(plan, method, AgentJob::Probe, folder, work_end, progress);
  await_startup(agents, work_end.or_in(0.8 * work_end.seconds_left()), run);
  // More ranks take longer to start. Unless a few hold the rest up, that proves nothing.
  if (run.outcome == ProbeOutcome::StartupHang && !singles_out_nodes(run)) {
    run.outcome = ProbeOutcome::NotRun;
    run.problem = fmt::format("MPI had not started after {:.0f} s, when the budget ran out",
                              run.startup_seconds);
  }
  if (run.outcome == ProbeOutcome::Measured) {
    const std::set<int> failed = exchange_with_many_peers(agents, work_end, run.peers_met);
    if (!failed.empty()) record_failed_exchange(agents, failed, run);
  }
  const bool worked = run.outcome == ProbeOutcome::Measured;
  const bool are_intact =
      worked && (!plan.tests.collectives ||
                 run_collectives(agents, probe, work_end.earlier_by(0.5), progress, run));
  if (worked || run.outcome == ProbeOutcome::NotRun) run.ranks.clear();
  heed_deaths(agents, run);
  run.launch_method = probe.launch_method;
  run.launched_like_application = probe.launched_like_application;
  run.launcher_output = without_secrets(agents.launcher_output(), plan.environment);
  agents.dismiss(are_intact, deadline.or_in(4));
  if (team_test_has_failed(run) && job_has_ended(plan.job_id, plan.environment, deadline.or_in(1)))
    run.collectives.reset();
  try_default_collectives(plan, method, folder, probe, work_end, progress, run);
  run.seconds = monotonic_seconds() - start;
  return run;
}

}  // namespace fabric_diag

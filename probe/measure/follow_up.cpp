#include "measure/follow_up.hpp"

#include "diagnose/culprits.hpp"
#include "measure/startup.hpp"
#include "step/interruption.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kLeastFollowUpSeconds = 0.4;
constexpr double kLeastStalledSeconds = 2;
constexpr std::size_t kMostNodesLookedAt = 16;
constexpr double kFollowUpDelaySeconds = 3;  // at most, between giving a start up and the look

// Every launcher's daemon loads hwloc, which calls the displays :0 to :9. Any other call may be a
// stranger's, and proves nothing of a launch that is slow.
bool waits_on_display(const RankRecord& rank) {
  const std::string& peer = rank.wait.peer;
  return parse_unsigned(peer.substr(peer.rfind(':') + 1)).value_or(0) / 10 == 600;
}

struct FollowUp {
  const ProbePlan& plan;
  const JobFolder& folder;
  Deadline deadline;
  ProgressLine& progress;

  bool has_time() const {
    return !interrupted() && deadline.seconds_left() >= kLeastFollowUpSeconds;
  }

  ProbePlan plan_on(std::vector<std::string> nodes, std::size_t tasks_per_node) const {
    ProbePlan part = plan;
    part.tasks = static_cast<int>(nodes.size() * tasks_per_node);
    part.nodes = std::move(nodes);
    part.layout.clear();
    part.layout_file.clear();
    return part;
  }

  // Without PMI, which may be what keeps tasks from starting.
  void survey(std::vector<std::string> nodes, const std::function<void(Agents&)>& work) const {
    nodes.resize(std::min(nodes.size(), kMostNodesLookedAt));
    const std::size_t count = nodes.size();
    Agents agents(plan_on(std::move(nodes), 1), {"none", "", false}, AgentJob::Survey, folder,
                  deadline, progress);
    if (agents.wait_until([&] { return agents.arrived() == count; }, deadline.or_in(3)))
      work(agents);
    agents.dismiss(false, deadline.or_in(0.5));
  }

  void look_at_absent_nodes(const RankRecords& absent, ProbeRun& run) const {
    const double launched_at = monotonic_seconds() - run.startup_seconds - kFollowUpDelaySeconds;
    survey(hosts_of(absent), [&](Agents& agents) {
      agents.collect_unanswered_calls(monotonic_seconds() - launched_at, deadline.or_in(1));
      for (const Member& member : agents.members()) {
        for (const RankRecord* rank : absent) {
          if (rank->host == member.record.host) run.ranks[rank->task].wait = member.record.wait;
        }
      }
    });
  }

  void test_reach(const RankRecords& troubled, ProbeRun& run) const {
    std::vector<std::string> nodes = hosts_of(troubled);
    for (const std::string& node : plan.nodes) {
      if (nodes.size() < kMostNodesLookedAt && !is_one_of(node, nodes)) nodes.push_back(node);
    }
    survey(std::move(nodes), [&](Agents& agents) {
      agents.test_reach({});
      run.reach = agents.await_reach(deadline);
    });
  }

  void start_without(const std::vector<std::string>& suspects, const LaunchMethod& method,
                     ProbeRun& run) const {
    std::vector<std::string> others;
    for (const std::string& node : plan.nodes) {
      if (others.size() < kMostNodesLookedAt && !is_one_of(node, suspects)) others.push_back(node);
    }
    if (others.empty()) return;
    const std::size_t crowd = (plan.tasks + plan.nodes.size() - 1) / plan.nodes.size();
    Agents agents(plan_on(std::move(others), crowd), method, AgentJob::Probe, folder, deadline,
                  progress);
    ProbeRun control;
    await_startup(agents, deadline.or_in(3 * run.startup_seconds + 2), control);
    const bool started = control.outcome == ProbeOutcome::Measured;
    if (started || control.outcome == ProbeOutcome::StartupFailure) {
      run.starts_without_suspects = started;
    }
    agents.dismiss(started, deadline.or_in(1));
  }
};

}  // namespace

bool explain_absence(const ProbePlan& plan, const JobFolder& folder, Deadline deadline,
                     ProgressLine& progress, ProbeRun& run) {
  const FollowUp next{plan, folder, deadline, progress};
  const RankRecords absent = ranks_where(
      ranks_of(run), [](const RankRecord& rank) { return rank.phase == Phase::Launch; });
  // Under mpirun no rank starts until the daemons of all nodes have, so the probe did not run.
  const bool stalled =
      run.outcome == ProbeOutcome::StartupHang ||
      (run.outcome == ProbeOutcome::NotRun && run.startup_seconds > kLeastStalledSeconds);
  if (!stalled || absent.empty() || !next.has_time()) return false;
  progress.set("looking at the nodes that did not start");
  next.look_at_absent_nodes(absent, run);
  if (ranks_where(absent, waits_on_display).empty()) return false;
  run.outcome = ProbeOutcome::StartupHang;
  run.problem.clear();
  run.launch_was_late = false;
  for (RankRecord& rank : run.ranks) rank.waiting_for_peers = !waits_on_display(rank);
  return true;
}

bool slurm_launches_within(double seconds, const ProbePlan& plan, const JobFolder& folder,
                           Deadline deadline, ProgressLine& progress) {
  const FollowUp next{plan, folder, deadline, progress};
  if (!next.has_time()) return false;
  Agents agents(next.plan_on(plan.job_nodes, 1), {"none", "", false}, AgentJob::Survey, folder,
                deadline, progress);
  const bool launched = agents.wait_until([&] { return agents.arrived() == plan.job_nodes.size(); },
                                          deadline.or_in(seconds));
  agents.dismiss(false, deadline.or_in(0.5));
  return launched;
}

void follow_up(const ProbePlan& plan, const LaunchMethod& method, const JobFolder& folder,
               Deadline deadline, ProgressLine& progress, ProbeRun& run) {
  const FollowUp next{plan, folder, deadline, progress};
  const RankRecords troubled = ranks_where(ranks_of(run), lost_contact);
  const RankRecords culprits =
      run.outcome == ProbeOutcome::StartupFailure ? culprits_of(run) : RankRecords();
  const Phase phase = culprits.empty() ? Phase::Done : culprits.front()->phase;
  if (!troubled.empty() && run.reach.empty() && plan.nodes.size() > 1 && next.has_time()) {
    progress.set("testing which nodes reach each other");
    next.test_reach(troubled, run);
  }
  if (phase < Phase::FirstMessage && next.has_time()) {
    progress.set("starting without the nodes that failed");
    next.start_without(hosts_of(culprits), method, run);
  }
}

}  // namespace fabric_diag

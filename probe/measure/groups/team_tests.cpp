#include "measure/groups/team_tests.hpp"

#include "diagnose/groups/collectives.hpp"
#include "measure/groups/collectives.hpp"
#include "measure/groups/load.hpp"
#include "measure/groups/workers.hpp"
#include "measure/startup.hpp"
#include "stack/collective_settings.hpp"
#include "step/interruption.hpp"

namespace fabric_diag {
namespace {

std::vector<Endpoint> placed_as_in(const TimingTable& table, const Agents& agents) {
  std::map<std::string_view, const Endpoint*> known;
  for (const Endpoint& endpoint : table.endpoints) known.emplace(endpoint.host, &endpoint);
  std::vector<Endpoint> placement(agents.members().size());
  for (const Member& member : agents.members()) {
    Endpoint& endpoint = placement.at(member.greeting.world_rank);
    endpoint.rank = member.greeting.world_rank;
    endpoint.host = member.record.host;
    if (known.count(endpoint.host) != 0) endpoint.kind = known[endpoint.host]->kind;
  }
  return placement;
}

}  // namespace

bool run_team_tests(Controller& controller, const ProbePlan& plan, Deadline deadline,
                    ProgressLine& progress, ProbeRun& run) {
  Teams teams(controller, deadline);
  if (static_cast<std::size_t>(teams.nodes()) < plan.nodes.size()) return true;
  if (plan.tests.collectives && plan.seeks_causes && teams.nodes() > 1) {
    progress.set("timing the same work on every node");
    run.slow_workers = find_slow_workers(teams);
  }
  if (plan.tests.collectives && plan.application_ranks <= plan.tasks) {
    progress.set("timing collectives");
    run.collectives = test_collectives(teams, std::max(2, plan.application_ranks), run.timings,
                                       plan.seeks_causes);
  }
  // Last, as a stream that is given up may leave its ranks unable to do anything else.
  if (plan.tests.load && teams.nodes() > 1) {
    progress.set("measuring under load");
    run.load = test_load(teams, run.timings);
  }
  return teams.are_intact() && (!run.load || run.load->status == TeamStatus::Timed);
}

bool run_collectives(Agents& agents, const ProbeRun& probe, Deadline deadline,
                     ProgressLine& progress, ProbeRun& run) {
  Controller controller(agents, placed_as_in(probe.timings, agents));
  Teams teams(controller, deadline);
  if (static_cast<std::size_t>(teams.nodes()) < probe.nodes.size()) return true;
  progress.set("timing collectives");
  run.collectives = test_collectives(teams, teams.ranks(), probe.timings, true);
  return teams.are_intact();
}

void heed_deaths(const Agents& agents, ProbeRun& run) {
  if (agents.exits().empty() || !team_test_has_failed(run)) return;
  // The others only waited for it.
  const auto correct = [](TeamStatus& status) {
    status = status == TeamStatus::Hangs ? TeamStatus::Fails : status;
  };
  if (run.load) correct(run.load->status);
  if (run.collectives) {
    for (CollectiveTiming& timing : run.collectives->timings) correct(timing.status);
  }
  const RankRecord& dead = agents.members()[agents.exits().front()].record;
  if (static_cast<std::size_t>(dead.task) < run.ranks.size()) run.ranks[dead.task] = dead;
}

bool team_test_has_failed(const ProbeRun& run) {
  if (run.load && run.load->status > TeamStatus::Timed) return true;
  return run.collectives &&
         std::any_of(run.collectives->timings.begin(), run.collectives->timings.end(),
                     std::mem_fn(&CollectiveTiming::has_failed));
}

void try_default_collectives(ProbePlan plan, const LaunchMethod& method, const JobFolder& folder,
                             const ProbeRun& probe, Deadline deadline, ProgressLine& progress,
                             ProbeRun& run) {
  if (!run.collectives || !plan.seeks_causes || probe.nodes.empty() || interrupted() ||
      deadline.seconds_left() < 2 * run.startup_seconds + 1) {
    return;
  }
  CollectiveTests& tests = *run.collectives;
  const NodeSnapshot& node = probe.nodes.front();
  std::vector<CollectiveTiming> timings;
  for (const CollectiveTiming& timing : tests.timings) {
    if (may_be_the_settings(tests, timing, node)) timings.push_back({timing.call, timing.bytes});
  }
  plan.rank_settings = default_collective_settings(node);
  if (timings.empty() || plan.rank_settings.empty()) return;

  progress.set("timing collectives with the library's defaults");
  Agents agents(plan, method, AgentJob::Probe, folder, deadline, progress);
  ProbeRun start;
  await_startup(agents, deadline.or_in(3 * run.startup_seconds + 2), start);
  bool are_intact = start.outcome == ProbeOutcome::Measured;
  if (are_intact) {
    Controller controller(agents, placed_as_in(probe.timings, agents));
    Teams teams(controller, deadline);
    time_collectives(teams, tests.ranks, probe.timings, timings);
    tests.defaults = plan.rank_settings;
    std::copy_if(
        timings.begin(), timings.end(), std::back_inserter(tests.timings_by_default),
        [](const CollectiveTiming& timing) { return timing.status != TeamStatus::Untested; });
    are_intact = teams.are_intact();
  }
  agents.dismiss(are_intact, deadline.earlier_by(-1).or_in(4));
}

}  // namespace fabric_diag

#include "measure/rails.hpp"

#include <deque>

#include "diagnose/rails.hpp"
#include "measure/core/traffic_meter.hpp"
#include "measure/gpus.hpp"
#include "measure/pairs/pair_probe.hpp"
#include "measure/site_map.hpp"
#include "stack/library.hpp"
#include "stack/rail_variables.hpp"
#include "step/interruption.hpp"
#include "step/memory_needs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using WaitingRails = std::deque<RailRun*>;

double share_of_one(const WaitingRails& waiting, Deadline deadline) {
  return deadline.seconds_left() / static_cast<double>(waiting.size());
}

// Each lane's ranks have one rail, in the order of `waiting`. Those that get done are taken off it.
void probe_lanes(Agents& agents, const std::vector<Endpoint>& placement, ProgressLine& progress,
                 const SiteMap& map, WaitingRails& waiting, Deadline deadline) {
  constexpr double kSamplingSeconds = 0.5;
  Controller controller(agents, placement);
  for (const std::vector<int>& lane : form_lanes(placement)) {
    if (waiting.empty() || deadline.passed()) return;
    RailRun& rail = *waiting.front();
    const Deadline end = deadline.or_in(share_of_one(waiting, deadline));
    PairProbe probe(controller, {lane}, {}, [&](const std::string& activity) {
      progress.set(rail.device + ": " + activity);
    });
    probe.wire([&](TimingTable& table) { map.wire(table, agents.snapshots(), {}, rail.device); });
    NodeCounters idle = agents.sample_counters(end.or_in(kSamplingSeconds));
    controller.take_payloads();
    probe.warm_up(end);
    TrafficMeter meter(agents, controller, std::move(idle), end.or_in(kSamplingSeconds));
    if (!probe.measure(end)) return;
    rail.traffic = meter.read(Deadline::in(kSamplingSeconds));
    rail.timings = probe.table();
    waiting.pop_front();
  }
}

// One launch, with a rank for each rail on every node.
void probe_together(ProbePlan plan, const JobFolder& folder, double startup_seconds,
                    WaitingRails& waiting, Deadline deadline) {
  Lines devices;
  for (const RailRun* rail : waiting) devices.push_back(rail->device);
  plan.environment[kRailVariable] = join(devices, ",");
  plan.tasks *= static_cast<int>(devices.size());
  if (!lack_of_memory(plan).empty()) return;
  const double teardown_seconds = 1 + 0.02 * plan.tasks;
  const double start_seconds = teardown_seconds + 4 + (2 + devices.size()) * startup_seconds;
  run_probe(plan, {}, folder, deadline.or_in(std::min(start_seconds, deadline.seconds_left() / 2)),
            [&](Agents& agents, const auto& placement, ProgressLine& progress, ProbeRun& /*run*/) {
              probe_lanes(
                  agents, placement, progress, SiteMap(plan.map_file), waiting,
                  deadline.earlier_by(std::min(teardown_seconds, deadline.seconds_left() / 4)));
            });
}

void probe_alone(ProbePlan plan, const JobFolder& folder, RailRun& rail, Deadline deadline) {
  plan.environment[kRailVariable] = rail.device;
  ProbeRun run = run_probe(plan, {}, folder, deadline).run;
  rail.problem = run.outcome == ProbeOutcome::Measured || !run.problem.empty()
                     ? run.problem
                     : "MPI does not start when it is told to use only this device";
  rail.timings = std::move(run.timings);
  rail.traffic = std::move(run.traffic);
}

}  // namespace

ProbeResult probe_all_rails(const ProbePlan& plan, const Expectations& expect,
                            const JobFolder& folder, Deadline deadline) {
  ProbeResult result = run_probe(plan, expect, folder, deadline);
  ProbeRun& main = result.run;
  main.rails = rails_of(main, expect);
  WaitingRails waiting;
  for (RailRun& rail : main.rails) {
    if (rail.problem.empty()) waiting.push_back(&rail);
  }

  const double start = monotonic_seconds();
  ProbePlan rail_plan = plan;
  rail_plan.watches_links = false;
  rail_plan.tasks = static_cast<int>(plan.nodes.size());
  rail_plan.methods = {plan.method_of(main)};
  // A launch, a few rounds and their retests.
  const double least_seconds = 2 * main.startup_seconds + 2;
  const auto has_time = [&] { return !interrupted() && deadline.seconds_left() >= least_seconds; };
  if (waiting.size() > 1 && has_time() &&
      traits_of(main.nodes.front().mpi.family).ranks_may_differ_in_rail(main.nodes.front()))
    probe_together(rail_plan, folder, main.startup_seconds, waiting, deadline);
  for (; !waiting.empty(); waiting.pop_front()) {
    RailRun& rail = *waiting.front();
    if (has_time()) {
      probe_alone(rail_plan, folder, rail,
                  deadline.or_in(std::max(share_of_one(waiting, deadline), least_seconds)));
    } else {
      rail.problem = interrupted() ? "the probe was interrupted" : "the budget ran out";
    }
  }
  main.gpus = probe_gpus(plan, main, folder, deadline);
  main.seconds += monotonic_seconds() - start;
  return result;
}

}  // namespace fabric_diag

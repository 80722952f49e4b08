#include "workflows/stress.hpp"

#include <fmt/core.h>

#include <csignal>
#include <deque>
#include <utility>

#include "measure/core/traffic_meter.hpp"
#include "measure/stress/stress_run.hpp"
#include "step/interruption.hpp"
#include "support/programs.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "workflows/publishing.hpp"
#include "workflows/step_watch.hpp"
#include "workflows/stress_layout.hpp"

namespace fabric_diag {
namespace {

// Throws where there are neither.
bool blocks_stand_for_leaves(const Places& places) {
  const auto has_switch = [](const auto& node) { return !node.second.switches.empty(); };
  if (std::any_of(places.begin(), places.end(), has_switch)) return false;
  const UnitShape shape = places.empty() ? UnitShape::None : places.begin()->second.unit.shape;
  if (shape == UnitShape::Block) return true;
  throw std::runtime_error(
      fmt::format("{}; give the nodes' order with --hostfile",
                  shape == UnitShape::None
                      ? "`scontrol show topology` names no switches"
                      : fmt::format("Slurm's topology here is a {}, which has no leaf switches",
                                    name_of(shape))));
}

Layout choose_layout(const StressRequest& request, const ProbePlan& plan) {
  if (!request.host_file.empty()) return read_host_file(request.host_file, plan.nodes);
  const Places places = ask_for_places(plan.nodes, plan.environment, Deadline::in(10));
  if (request.pairing == Pairing::InOrder) return in_topology_order(places, plan.nodes);
  const bool by_block = blocks_stand_for_leaves(places);
  const std::string leaf = by_block ? "block" : "leaf switch";
  const Leaves leaves = leaves_in(places, plan.nodes);
  const bool within = request.pairing == Pairing::WithinLeaves;
  Layout layout = within ? paired_within(leaves) : paired_across(leaves);
  if (layout.empty()) {
    throw std::runtime_error((within ? "no two of this allocation's nodes share a "
                                     : "all of this allocation's nodes are on one ") +
                             leaf);
  }
  if (by_block)
    tell_user("fabric-diag: Slurm names no switches, so its blocks stand for the leaves\n");
  return layout;
}

// Nodes of the allocation, or of the host file, that will carry no load.
std::vector<std::string> idle_nodes(const StressRequest& request, const Layout& layout,
                                    const std::vector<std::string>& allocation) {
  const std::vector<std::string>& meant = request.host_file.empty() ? allocation : layout;
  std::set<std::string> idle(meant.begin(), meant.end());
  const int ranks = static_cast<int>(layout.size());
  for (int rank = 0; rank < ranks; ++rank) {
    if (!request.settings.floods || partner_in_group(rank, request.settings.group, ranks) >= 0) {
      idle.erase(layout[rank]);
    }
  }
  return {idle.begin(), idle.end()};
}

void require_a_pair(const StressSettings& settings, const Layout& layout) {
  const std::size_t needed = (settings.floods ? settings.group / 2 : 1) + 1;
  if (layout.size() >= needed) return;
  throw std::runtime_error(fmt::format(
      "the first pair needs {} ranks, and there {} only {}; a --hostfile may repeat a host", needed,
      layout.size() == 1 ? "is" : "are", layout.size()));
}

// Not every launcher keeps an order, so it is only asked for the right number of ranks on each
// node.
void plan_for_layout(const Layout& layout, const JobFolder& folder, PlannedRun& planned) {
  const std::multiset<std::string> wanted(layout.begin(), layout.end());
  ProbePlan& plan = planned.plan;
  for (const std::string& node : std::exchange(plan.nodes, {})) {
    if (wanted.count(node) != 0) plan.nodes.push_back(node);
    plan.layout.insert(plan.layout.end(), wanted.count(node), node);
  }
  const std::string lines = join(plan.layout, "\n") + "\n";
  plan.layout_file = folder.private_folder() / ("hosts-" + digest(lines));
  folder.files().write(plan.layout_file, lines, 0600);
  if (!folder.files().problem().empty()) plan.layout_file = file_in_memory(lines);
  planned.step.nodes = plan.nodes;
  planned.step.tasks = plan.tasks = static_cast<int>(layout.size());
  planned.step.launch_command = launch_line(plan);
}

// Returns the placement by the new numbers.
std::vector<Endpoint> renumber_as(const Layout& layout, const std::vector<Endpoint>& placement,
                                  Agents& agents) {
  std::map<std::string, std::deque<int>> unused;
  for (const Endpoint& endpoint : placement) unused[endpoint.host].push_back(endpoint.rank);
  std::vector<int> world_ranks;
  std::vector<Endpoint> renumbered;
  for (const std::string& node : layout) {
    if (unused[node].empty()) throw std::runtime_error("the launcher put too few ranks on " + node);
    world_ranks.push_back(unused[node].front());
    unused[node].pop_front();
    renumbered.push_back(placement[world_ranks.back()]);
    renumbered.back().rank = static_cast<int>(renumbered.size()) - 1;
  }
  agents.renumber(world_ranks);
  return renumbered;
}

// A reader that has gone, as `head` does, ends the run as Ctrl-C would.
void print_results(const std::string& text) {
  if (text.empty()) return;
  const bool shares_progress_line = ::isatty(STDOUT_FILENO) == 1;
  if (!write_all(STDOUT_FILENO, (shares_progress_line ? "\r\033[K" : "") + text)) {
    std::raise(SIGINT);
  }
}

// True if the messages were large enough to fill the links.
bool load_agents(const StressRequest& request, const Expectations& expect, Agents& agents,
                 const std::vector<Endpoint>& placement, ProgressLine& progress, ProbeRun& run) {
  constexpr double kSamplingSeconds = 2;
  Controller controller(agents, placement);
  TrafficMeter meter(agents, controller, agents.idle_counters(), Deadline::in(kSamplingSeconds));
  // After Ctrl-C the nodes cannot be asked, so their counters are read after every pass.
  const auto sample_traffic = [&] {
    std::vector<NodeTraffic> traffic = meter.read(Deadline::in(kSamplingSeconds));
    if (agents.usable()) run.traffic = std::move(traffic);
  };
  StressRun stress(controller, request.settings, expect,
                   {print_results, [&](std::string activity) { progress.set(std::move(activity)); },
                    sample_traffic});
  stress.run();
  run.timings = stress.table();
  run.same_node = stress.same_node();
  // Ctrl-C is the usual end of a run without a limit.
  const bool has_limit = request.settings.passes > 0 || request.settings.minutes > 0;
  if (!agents.usable() && !interrupted()) run.problem = "its step ended early";
  if (interrupted() && has_limit) run.problem = "it was interrupted";
  if (interrupted() && (stress.is_undecided() || run.timings.pairs.empty())) {
    run.problem = "it was interrupted before it could measure and retest every pair";
  }
  return stress.filled_links();
}

bool blames_partners(const Finding& finding) {
  return finding.id == FindingId::SlowPair || finding.id == FindingId::SlowSwitch ||
         finding.id == FindingId::UnreachablePair;
}

}  // namespace

Verdict stress_allocation(const StressRequest& request, const Config& config) {
  PlannedRun planned = plan_in_allocation(request.launch, config, current_environment());
  const Layout layout = choose_layout(request, planned.plan);
  require_a_pair(request.settings, layout);
  if (const auto idle = idle_nodes(request, layout, planned.plan.nodes); !idle.empty()) {
    tell_user(
        fmt::format("fabric-diag: without a partner, and so not tested: {}\n", fold_hosts(idle)));
  }

  catch_interruptions();
  const JobFolder folder = JobFolder::create(reports_parent(planned.step), planned.step.job);
  plan_for_layout(layout, folder, planned);
  bool filled_links = false;
  const std::string step = probe_in_allocation(
      planned, folder,
      [&](Agents& agents, const std::vector<Endpoint>& placement, ProgressLine& progress,
          ProbeRun& run) {
        filled_links = load_agents(request, config.expect, agents,
                                   renumber_as(layout, placement, agents), progress, run);
      });

  Evidence evidence = folder.load_evidence(step);
  if (!filled_links) {
    evidence.step.config.expect.bandwidth_MBps.reset();
    evidence.step.config.silence.push_back(FindingId::SlowFabric);
    folder.save_step(evidence.step);
  }
  const Report report = judge(std::move(evidence));
  const Diagnosis& diagnosis = report.diagnosis;
  publish(folder, report, ForHistory::No);
  announce(folder, report);
  if (request.settings.floods &&
      std::any_of(diagnosis.findings.begin(), diagnosis.findings.end(), blames_partners)) {
    tell_user(
        "  the pairs were fixed, so either end may be at fault: `fabric-diag run` tells which\n");
  }
  return diagnosis.verdict;
}

}  // namespace fabric_diag

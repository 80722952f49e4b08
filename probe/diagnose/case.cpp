#include "diagnose/case.hpp"

#include <algorithm>
#include <map>

#include "diagnose/culprits.hpp"
#include "diagnose/running/activity.hpp"
#include "stack/nccl.hpp"
#include "stack/ucx.hpp"

namespace fabric_diag {
namespace {

std::vector<NodeCase> node_cases(const Evidence& evidence, const Transport& transport) {
  std::map<std::string, const Route*> routes;
  for (const Route& route : transport.routes) {
    for (const std::string& node : route.nodes) routes[node] = &route;
  }
  std::map<std::pair<std::string, MpiFamily>, std::shared_ptr<const StackFacts>> parsed;
  std::vector<NodeCase> cases;
  cases.reserve(evidence.nodes.size());
  for (const NodeSnapshot& node : evidence.nodes) {
    auto& facts = parsed[{node.profile, node.mpi.family}];
    if (!facts) {
      const SoftwareProfile* profile = profile_of(evidence, node);
      facts = std::make_shared<StackFacts>(
          profile != nullptr ? read_facts(*profile, node.mpi.family) : StackFacts());
    }
    cases.push_back(
        {node, topology_of(evidence, node), facts, make_plan(node, *facts), routes[node.name]});
  }
  return cases;
}

bool step_spans_nodes(const StepInfo& step) {
  if (step.kind == StepKind::Batch) return false;
  // The step that starts mpirun's daemons can leave out mpirun's own node.
  return step.nodes.size() > 1 || (step.kind == StepKind::Mpirun && step.job.nodes.size() > 1);
}

bool passed_messages(const ProbeRun& probe) {
  const auto& pairs = probe.timings.pairs;
  return probe.outcome == ProbeOutcome::Measured &&
         std::any_of(pairs.begin(), pairs.end(),
                     [](const PairTiming& pair) { return pair.status == PairStatus::Ok; });
}

}  // namespace

bool NodeCase::over_tcp() const {
  if (route == nullptr || route->wire == Wire::Unknown) return plan.over_tcp;
  return route->wire == Wire::Tcp || route->wire == Wire::Ipoib;
}

std::vector<std::string> NodeCase::devices_in_use() const {
  if (route != nullptr && !route->devices.empty()) return route->devices;
  if (over_tcp()) return names_of(plan.interfaces);
  std::vector<NamedPort> ports = plan.stack == Stack::Ucx ? ucx_ports(node, *facts)
                                 : node.nccl              ? nccl_ports(node)
                                                          : active_ports(node);
  const auto on_ethernet = std::mem_fn(&NamedPort::on_ethernet);
  if (!std::all_of(ports.begin(), ports.end(), on_ethernet)) {
    ports.erase(std::remove_if(ports.begin(), ports.end(), on_ethernet), ports.end());
  }
  return names_of(ports);
}

Severity Case::severity_of_breakage() const {
  if (activity) return Severity::Warning;
  return mpi_worked || evidence.step.kind == StepKind::Batch ? Severity::Warning : Severity::Fault;
}

Case open_case(const Evidence& evidence, const Signatures& signatures, const Transport& transport) {
  const ProbeRun* probe = evidence.probe ? &*evidence.probe : nullptr;
  // What happened with the application's own number of ranks is what will happen to it.
  if (evidence.shape && !evidence.shape->ranks.empty()) probe = &*evidence.shape;
  const NodeSnapshot* const with_nccl = node_with_nccl(evidence.nodes);
  return {
      evidence, signatures, transport, probe, node_cases(evidence, transport),
      step_spans_nodes(evidence.step), probe != nullptr && passed_messages(*probe),
      // The signatures are of the MPI libraries' messages.
      probe != nullptr && with_nccl == nullptr ? explanation_of(*probe, signatures) : std::nullopt,
      evidence.inspection ? std::optional(find_activity(*evidence.inspection)) : std::nullopt,
      with_nccl != nullptr, with_nccl != nullptr ? messenger_of(*with_nccl) : "MPI"};
}

Findings on_each_node(const Case& job, const std::function<Findings(const NodeCase&)>& check) {
  Findings all;
  for (const NodeCase& one : job.nodes) {
    for (Finding& finding : check(one)) {
      finding.nodes = {one.node.name};
      all.push_back(std::move(finding));
    }
  }
  return merge_across_nodes(std::move(all));
}

}  // namespace fabric_diag

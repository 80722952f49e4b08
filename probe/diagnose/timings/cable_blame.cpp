#include "diagnose/timings/cable_blame.hpp"

#include <map>

#include "diagnose/timings/cable_routes.hpp"
#include "diagnose/timings/cover.hpp"
#include "diagnose/timings/shared_routes.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

// Also the pairs that were not measured.
NodeEdges pairs_over(const Comparison& comparison, const std::vector<std::uint32_t>& cables) {
  const TimingTable& table = comparison.table();
  const CableRoutes routes(table.wiring);
  std::map<std::uint32_t, std::vector<std::uint32_t>> by_leaf;
  for (std::uint32_t end = 0; end < table.endpoints.size(); ++end)
    by_leaf[table.wiring.leaves[end]].push_back(end);
  NodeEdges edges;
  for (const auto& [leaf, senders] : by_leaf) {
    for (std::uint32_t dst = 0; dst < table.endpoints.size(); ++dst) {
      bool crosses = false;
      routes.along(senders.front(), dst, [&](std::uint32_t lane) {
        crosses = crosses || std::find(cables.begin(), cables.end(), lane / 2) != cables.end();
      });
      for (auto src = senders.begin(); crosses && src != senders.end(); ++src)
        edges.emplace(comparison.node_of(*src), comparison.node_of(dst));
    }
  }
  return edges;
}

std::vector<std::string> hosts_that_cover(const Comparison& comparison, const NodeEdges& pairs) {
  const std::set<std::uint32_t> nodes = fewest_nodes_in(pairs);
  std::vector<std::uint32_t> ends;
  for (std::uint32_t end = 0; end < comparison.table().endpoints.size(); ++end) {
    if (nodes.count(comparison.node_of(end)) != 0) ends.push_back(end);
  }
  return hosts_at(comparison.table(), ends);
}

void describe_mapped(const Comparison& comparison, const Suspect& suspect, Finding& finding) {
  const Wiring& wiring = comparison.table().wiring;
  std::vector<std::uint32_t> below;
  for (const std::uint32_t index : suspect.cables) {
    const Cable& cable = wiring.cables[index];
    const WiredSwitch& from = wiring.switches[cable.from];
    const WiredSwitch& to = wiring.switches[cable.to];
    finding.traffic->cable.links.push_back(
        {from.switch_name, cable.from_port, from.guid, to.switch_name, cable.to_port, to.guid});
    for (std::uint32_t end = 0; end < wiring.leaves.size(); ++end) {
      if (wiring.leaves[end] == cable.from) below.push_back(end);
    }
  }
  std::vector<NamedCable>& links = finding.traffic->cable.links;
  std::stable_sort(links.begin(), links.end(), [](const NamedCable& a, const NamedCable& b) {
    return host_before(a.from_switch, b.from_switch);
  });
  finding.avoid = hosts_that_cover(comparison, pairs_over(comparison, suspect.cables));
  finding.nodes = below.empty() ? finding.avoid : hosts_at(comparison.table(), below);
}

}  // namespace

void describe_cable(const Comparison& comparison, const Suspect& cable, Finding& finding) {
  const TimingTable& table = comparison.table();
  CableFacts& facts = finding.traffic->cable;
  const PairTiming& witness = table.pairs[witnesses_of(cable, table).front()];
  facts.trace = {table.endpoints[witness.src].host, table.endpoints[witness.dst].host};
  facts.rival_nodes = hosts_at(table, cable.rivals);
  if (!cable.cables.empty()) return describe_mapped(comparison, cable, finding);

  finding.nodes = finding.avoid = hosts_at(table, cable.endpoints);
  facts.routing = routing_of(comparison, cable);
  // Otherwise pairs that were not seen to be slow may cross it.
  if (facts.routing == Routing::ByDestination && table.pairs.size() >= table.pairs_total) {
    NodeEdges slow;
    for (const std::uint32_t pair : cable.pairs)
      slow.emplace(comparison.node_of(table.pairs[pair].src),
                   comparison.node_of(table.pairs[pair].dst));
    finding.avoid = hosts_that_cover(comparison, slow);
  } else if (!facts.rival_nodes.empty() && facts.rival_nodes.size() < finding.avoid.size()) {
    finding.avoid = facts.rival_nodes;
  }
}

}  // namespace fabric_diag

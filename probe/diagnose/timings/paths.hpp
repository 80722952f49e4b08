// The parts that a pair's traffic crosses: its nodes, the switches that it leaves and enters, and
// with a map the cables between them.
#pragma once

#include <string>
#include <vector>

#include "diagnose/timings/cable_routes.hpp"
#include "model/traffic_facts.hpp"

namespace fabric_diag {

// In one direction. The other is the part whose index differs in its lowest bit.
struct Part {
  Culprit kind = Culprit::Node;
  bool sending = true;                   // what leaves the node or switch, or goes up the cable
  std::string name;                      // of a node or switch
  std::vector<std::uint32_t> endpoints;  // the node's, or those under the switch
};

class Paths {
 public:
  // Only nodes, unless `beyond_nodes`. Cables also need `with_cables`.
  Paths(const TimingTable& table, bool beyond_nodes, bool with_cables);

  // Nodes, then cables, then switches from the leaves up: of two that explain as much, the smaller
  // comes first.
  const std::vector<Part>& parts() const { return parts_; }
  static std::size_t node_part(std::uint32_t endpoint, bool sending) {
    return 2 * endpoint + (sending ? 0 : 1);
  }
  std::uint32_t cable_of(std::size_t part) const { return (part - first_lane_) / 2; }
  // As sending parts, the widest first.
  const std::vector<std::size_t>& switches_above(std::uint32_t endpoint) const {
    return above_[endpoint];
  }

  // Returns how many switches the pair stays under.
  template <class Visitor>
  std::size_t along(const PairTiming& pair, Visitor visit) const {
    const std::vector<std::size_t>& up = above_[pair.src];
    const std::vector<std::size_t>& down = above_[pair.dst];
    const std::size_t shared =
        std::mismatch(up.begin(), up.end(), down.begin(), down.end()).first - up.begin();
    visit(node_part(pair.src, true));
    visit(node_part(pair.dst, false));
    if (has_cables_)
      routes_.along(pair.src, pair.dst, [&](std::uint32_t lane) { visit(first_lane_ + lane); });
    for (std::size_t level = shared; level < up.size(); ++level) visit(up[level]);
    for (std::size_t level = shared; level < down.size(); ++level) visit(down[level] + 1);
    return shared;
  }

 private:
  std::size_t add_both_directions(Culprit kind, const std::string& name);
  void add_switches(const std::vector<Endpoint>& endpoints);

  CableRoutes routes_;
  bool has_cables_;
  std::size_t first_lane_;
  std::vector<Part> parts_;
  std::vector<std::vector<std::size_t>> above_;
};

}  // namespace fabric_diag

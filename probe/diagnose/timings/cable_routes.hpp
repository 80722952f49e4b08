// Follows a pair through the switches of a table's wiring.
#pragma once

#include <cstdint>
#include <vector>

#include "model/wiring.hpp"

namespace fabric_diag {

// A lane is one direction of a cable: twice its index for the way from `from`, and one more for
// the way back.
class CableRoutes {
 public:
  explicit CableRoutes(const Wiring& wiring);

  bool empty() const { return lanes_.empty(); }
  std::size_t lane_count() const { return empty() ? 0 : 2 * wiring_.cables.size(); }

  template <class Visitor>
  void along(std::uint32_t src, std::uint32_t dst, Visitor visit) const {
    if (empty()) return;
    std::uint32_t here = wiring_.leaves[src];
    for (int hops = 0; here != wiring_.leaves[dst] && hops < kMostHops; ++hops) {
      const int lane = lanes_[here * kPorts + port_in(wiring_.switches[here].exits, dst)];
      if (lane < 0) return;
      visit(static_cast<std::uint32_t>(lane));
      const Cable& cable = wiring_.cables[lane / 2];
      here = lane % 2 == 0 ? cable.to : cable.from;
    }
  }

  // InfiniBand's own limit for a directed route.
  static constexpr int kMostHops = 64;

 private:
  static constexpr std::size_t kPorts = 256;

  const Wiring& wiring_;
  std::vector<int> lanes_;  // by switch and port; -1 for none
};

inline CableRoutes::CableRoutes(const Wiring& wiring) : wiring_(wiring) {
  if (wiring.leaves.empty()) return;
  lanes_.assign(wiring.switches.size() * kPorts, -1);
  for (std::size_t index = 0; index < wiring.cables.size(); ++index) {
    const Cable& cable = wiring.cables[index];
    lanes_.at(cable.from * kPorts + cable.from_port) = static_cast<int>(2 * index);
    lanes_.at(cable.to * kPorts + cable.to_port) = static_cast<int>(2 * index + 1);
  }
}

}  // namespace fabric_diag

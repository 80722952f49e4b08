#pragma once

#include <fmt/core.h>

#include "model/fabric_map.hpp"

namespace fabric_diag {

// Nodes n0, n1, ... under leaf0, leaf1, ..., each with one cable to every spine. What goes to node
// N takes spine N % spines. A leaf's first ports lead to its nodes.
inline FabricMap made_up_subnet(int leaves, int spines, int per_leaf) {
  FabricMap map;
  const int nodes = leaves * per_leaf;
  const auto add = [&](const std::string& description, bool is_switch) {
    const auto index = static_cast<std::uint32_t>(map.devices.size());
    map.devices.push_back(
        {0x2c9030000a000U + index, description, is_switch, 0, static_cast<int>(index) + 1});
    return index;
  };
  for (int node = 0; node < nodes; ++node) add(fmt::format("n{} mlx5_0", node), false);
  for (int spine = 0; spine < spines; ++spine) {
    std::string& routes = map.devices[add(fmt::format("spine{}", spine), true)].routes;
    for (int node = 0; node < nodes; ++node) set_port_in(routes, node + 1, node / per_leaf + 1);
  }
  for (int leaf = 0; leaf < leaves; ++leaf) {
    const std::uint32_t index = add(fmt::format("leaf{}", leaf), true);
    for (int node = 0; node < nodes; ++node) {
      const bool is_own = node / per_leaf == leaf;
      const int port = is_own ? node % per_leaf + 1 : per_leaf + node % spines + 1;
      set_port_in(map.devices[index].routes, node + 1, port);
      if (is_own)
        map.links.push_back(
            {{static_cast<std::uint32_t>(node), 1, node + 1}, {index, port}, 4, "EDR"});
    }
    for (int spine = 0; spine < spines; ++spine) {
      map.links.push_back({{index, per_leaf + spine + 1},
                           {static_cast<std::uint32_t>(nodes + spine), leaf + 1},
                           4,
                           "EDR"});
    }
  }
  return map;
}

// The pairs of such a subnet that cross one cable.
inline auto pairs_over_cable(int leaf, int spine, int spines, int per_leaf) {
  return [=](int src, int dst) {
    return (src / per_leaf == leaf) != (dst / per_leaf == leaf) && dst % spines == spine;
  };
}

}  // namespace fabric_diag

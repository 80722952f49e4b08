// Who meets whom, and in which order.
#pragma once

#include <vector>

#include "model/timings.hpp"

namespace fabric_diag {

// Each node's ranks, the nodes in the order of their first rank.
std::vector<std::vector<int>> ranks_by_node(const std::vector<Endpoint>& placement);

// A lane is one rank from each node. Lanes take turns, so that they do not share a node's link.
using Lanes = std::vector<std::vector<int>>;

// The first rank of every node, then the second of every node, while all nodes have one. On a
// single node, one lane of all its ranks.
Lanes form_lanes(const std::vector<Endpoint>& placement);

// Every round of the circle, in an order whose first few cover every node and switch. The first is
// there twice, as it pays for memory that is touched or registered for the first time.
std::vector<int> round_order(int slots);

}  // namespace fabric_diag

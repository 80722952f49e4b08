#pragma once

#include <cstdint>
#include <set>
#include <utility>

namespace fabric_diag {

using NodeEdges = std::set<std::pair<std::uint32_t, std::uint32_t>>;

// The fewest nodes that include an end of each pair. That is exact where the pairs join two sides,
// as those that cross one cable do. Of equally few it prefers the larger side's, which leaves each
// switch some.
std::set<std::uint32_t> fewest_nodes_in(const NodeEdges& pairs);

}  // namespace fabric_diag

// Left to the scheduler, some nodes' ranks would sit on the far socket and look like slow nodes.
#pragma once

#include <set>
#include <string>

#include "model/snapshot.hpp"

namespace fabric_diag {

// Those of `allowed` that a rank is to keep to, for its `rail` or else the node's first adapter.
// Empty if too few are near it. `place` counts the node's ranks that have the same adapter.
std::set<int> cpus_near_adapter(const NodeSnapshot& node, const std::string& rail, int place,
                                const std::set<int>& allowed);

// Binds this process, and so the rank that it starts. False if that may still run far away.
bool bind_near_adapter(const NodeSnapshot& node, const std::string& rail, int place);

}  // namespace fabric_diag

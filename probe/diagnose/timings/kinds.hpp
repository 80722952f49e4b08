// Which nodes should run alike.
#pragma once

#include <string>
#include <vector>

#include "model/snapshot.hpp"
#include "model/timings.hpp"

namespace fabric_diag {

// Equal for nodes with the same model of CPU and the same fabric adapters. Addresses, names, memory
// and GPUs do not bear on the traffic between two nodes.
std::string hardware_of(const NodeSnapshot& node);

// One for each node, in order, with its switches, kind and link.
std::vector<Endpoint> endpoints_on(const std::vector<NodeSnapshot>& nodes);

// A kind of its own for like hardware of which the job has other parts, as on shared nodes.
std::string placed_kind(const std::string& kind, const std::string& parts);
// With the GPUs' models, and which of them the step has: they need not be equally near an adapter.
std::string kind_with_gpus(const std::string& kind, const NodeSnapshot& node);
// Equal for kinds that differ only in that way.
std::string_view hardware_in(std::string_view kind);

}  // namespace fabric_diag

#pragma once

#include "model/snapshot.hpp"

namespace fabric_diag {

// Tells the agents which adapter to use.
inline constexpr const char* kRailVariable = "SLURM_FABRIC_DIAG_RAIL";

// What makes each stack use only this port ("mlx5_1:1") or interface.
Variables rail_variables(const NodeSnapshot& node, const std::string& device);

// Whether MPI starts although a node's ranks each have another rail. It does not if it connects all
// ranks at once, and rails do not reach each other.
bool ranks_may_differ_in_rail(const NodeSnapshot& node);

}  // namespace fabric_diag

#pragma once

#include "model/snapshot.hpp"

namespace fabric_diag {

// Tells the agents which adapter to use.
inline constexpr const char* kRailVariable = "SLURM_FABRIC_DIAG_RAIL";

// What makes each stack use only this port ("mlx5_1:1") or interface.
Variables rail_variables(const NodeSnapshot& node, const std::string& device);

}  // namespace fabric_diag

// Reads a subnet, live or from dumps. Nothing on it is changed or reset.
#pragma once

#include "model/fabric_map.hpp"
#include "support/text.hpp"

namespace fabric_diag {

// These throw std::runtime_error. `port` is like "mlx5_0:1", or "" for the first that is active.
FabricMap map_live_subnet(const std::string& port);
FabricMap map_from_dumps(const Lines& files);

}  // namespace fabric_diag

// What to call a map's devices.
#pragma once

#include "model/fabric_map.hpp"

namespace fabric_diag {

// By device. A switch's is one word, and no other switch has it.
std::vector<std::string> device_names(const FabricMap& map);

std::string guid_text(std::uint64_t guid);

}  // namespace fabric_diag

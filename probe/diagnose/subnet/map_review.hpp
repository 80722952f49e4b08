// What a map shows by itself, and against the one before it.
#pragma once

#include "model/fabric_map.hpp"
#include "model/finding.hpp"

namespace fabric_diag {

// `previous` is empty for a first map.
Findings review_map(const FabricMap& map, const FabricMap& previous);

}  // namespace fabric_diag

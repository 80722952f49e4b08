#pragma once

#include "model/diagnosis.hpp"

namespace fabric_diag {

// The devices whose counters account for the probe's bytes on one node. `nodes` is left empty.
Route route_by_counters(const NodeSnapshot& node, const NodeTraffic& traffic);

}  // namespace fabric_diag

#pragma once

#include "model/diagnosis.hpp"

namespace fabric_diag {

// The devices whose counters account for the probe's bytes on one node. `nodes` is left empty.
Route route_by_counters(const NodeSnapshot& node, const NodeTraffic& traffic);

// What these devices moved beyond the probe's own bytes, in the busier direction.
double others_MBps(const NodeTraffic& traffic, const std::vector<std::string>& devices);

}  // namespace fabric_diag

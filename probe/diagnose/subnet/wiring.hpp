// Finds a table's nodes on a map, and keeps the part of it that their traffic crosses.
#pragma once

#include "model/config.hpp"
#include "model/fabric_map.hpp"
#include "model/snapshot.hpp"
#include "model/timings.hpp"

namespace fabric_diag {

// Gives the table its wiring or, if the map does not fit all its nodes, the reason. The leaves
// also become the endpoints' switches, unless they have some. `nodes` may be empty; `rail` is the
// port that carries the traffic, or "" for whichever MPI chooses.
void wire_table(TimingTable& table, const FabricMap& map,
                const std::vector<NodeSnapshot>& nodes = {}, const Expectations& expect = {},
                const std::string& rail = "");

}  // namespace fabric_diag

// Finds a table's nodes on a map, and keeps the part of it that their traffic crosses.
#pragma once

#include "model/evidence.hpp"
#include "model/fabric_map.hpp"

namespace fabric_diag {

// Gives the table its wiring or, if the map does not fit all its nodes, the reason. The leaves
// also become the endpoints' switches, unless they have some. `nodes` may be empty; `rail` is the
// port that carries the traffic, or "" for whichever MPI chooses.
void wire_table(TimingTable& table, const FabricMap& map,
                const std::vector<NodeSnapshot>& nodes = {}, const Expectations& expect = {},
                const std::string& rail = "");

// Takes the wiring away again if the counters show that nodes with InfiniBand used Ethernet.
void unwire_if_bypassed(Evidence& evidence);

}  // namespace fabric_diag

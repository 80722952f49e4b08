// With a map: rounds whose pairs share no cable, and how far other rounds' pairs did.
#pragma once

#include <vector>

#include "diagnose/timings/cable_routes.hpp"
#include "mpi/schedule.hpp"

namespace fabric_diag {

struct CablePlan {
  std::vector<std::vector<Match>> rounds;  // of endpoints; the first ones cover every cable
  bool has_all_pairs = false;
};

// For the first `nodes` endpoints. Such rounds list their pairs, so of many nodes there are only
// those that cover the cables.
CablePlan plan_by_cables(const Wiring& wiring, std::uint32_t nodes);

// A stream from one endpoint to another. Those of the same moment ran together.
struct Flow {
  std::uint32_t src = 0;
  std::uint32_t dst = 0;
  int moment = 0;
};

// For each flow, how many others were on its busiest cable.
std::vector<std::uint8_t> count_sharers(const CableRoutes& routes, const std::vector<Flow>& flows);

}  // namespace fabric_diag

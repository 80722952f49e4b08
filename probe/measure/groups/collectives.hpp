// The plan of `tests=collectives`.
#pragma once

#include "measure/core/teams.hpp"

namespace fabric_diag {

// Those to time with so many ranks, on a fabric with these pairs.
std::vector<CollectiveTiming> choose_collectives(int ranks, const TimingTable& pairs);

// Times each on all nodes, in turns with its plain messages, up to the first that does not return.
void time_collectives(Teams& teams, int ranks, const TimingTable& pairs,
                      std::vector<CollectiveTiming>& timings);

// That, and a search for the nodes that slow them.
CollectiveTests test_collectives(Teams& teams, int ranks, const TimingTable& pairs,
                                 bool seeks_nodes);

experiment::Collective experiment_for(const CollectiveTiming& timing, bool is_plain = false);

}  // namespace fabric_diag

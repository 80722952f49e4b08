// Finds the nodes that slow a collective, by halving the group.
#pragma once

#include "measure/core/teams.hpp"

namespace fabric_diag {

// Adds them to the tests. A collective that fails on the way gets that status.
void find_slow_members(Teams& teams, const TimingTable& pairs, CollectiveTests& tests);

}  // namespace fabric_diag

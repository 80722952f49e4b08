// Has every node do the same work, to tell a slow node from a slow network.
#pragma once

#include "measure/core/teams.hpp"

namespace fabric_diag {

std::vector<SlowWorker> find_slow_workers(Teams& teams);

}  // namespace fabric_diag

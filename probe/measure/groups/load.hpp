// The plan of `tests=load`.
#pragma once

#include "measure/core/teams.hpp"

namespace fabric_diag {

LoadTest test_load(Teams& teams, const TimingTable& pairs);

}  // namespace fabric_diag

// The plan of `tests=load`.
#pragma once

#include "measure/core/teams.hpp"

namespace fabric_diag {

// `idle` is the probe's transfer, with what it has learnt of the links.
LoadTest test_load(Teams& teams, experiment::Transfer idle, const TimingTable& pairs);

}  // namespace fabric_diag

// When a collective counts as slow.
#pragma once

#include "model/snapshot.hpp"
#include "model/team_tests.hpp"

namespace fabric_diag {

// Against its plain messages, or the library's defaults. Noise can do nearly as much.
inline constexpr double kNotableSlowdown = 1.5;

// It is bad or its algorithm is forced, and no node slows it.
bool may_be_the_settings(const CollectiveTests& tests, const CollectiveTiming& timing,
                         const NodeSnapshot& node);

}  // namespace fabric_diag

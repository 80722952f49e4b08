// Without a map, a slow cable shows as slow pairs that cross the edge of one switch.
#pragma once

#include "diagnose/timings/suspects.hpp"

namespace fabric_diag {

// Replaces such lone pairs with one suspect. The switch is Slurm's, or else inferred from them.
void gather_shared_routes(const Comparison& comparison, std::vector<Suspect>& suspects);

// Whether, of the pairs that cross the edge of the suspect's switch, the receiver decides which are
// slow.
Routing routing_of(const Comparison& comparison, const Suspect& suspect);

}  // namespace fabric_diag

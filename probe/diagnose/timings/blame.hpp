// Makes findings of suspects.
#pragma once

#include "diagnose/timings/suspects.hpp"
#include "model/finding.hpp"

namespace fabric_diag {

// One finding for each switch, cable, node or pair of nodes, whichever directions and ranks are
// bad.
Findings blame(const Comparison& comparison, const std::vector<Suspect>& suspects);

}  // namespace fabric_diag

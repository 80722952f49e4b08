// What a finding about a cable says beyond its timings: which it is, and how to get round it.
#pragma once

#include "diagnose/timings/suspects.hpp"
#include "model/finding.hpp"

namespace fabric_diag {

// Fills in the finding's nodes, those to avoid, and its cable's facts. `cable` stands for both
// directions.
void describe_cable(const Comparison& comparison, const Suspect& cable, Finding& finding);

}  // namespace fabric_diag

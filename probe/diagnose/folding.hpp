#pragma once

#include "diagnose/case.hpp"

namespace fabric_diag {

// Turns each finding that another explains into a line of that one's evidence. The cause takes the
// higher severity of the two. A note explains nothing.
void fold_symptoms(Findings& findings, const Case& job);

}  // namespace fabric_diag

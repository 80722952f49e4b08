#pragma once

#include "model/finding.hpp"

namespace fabric_diag {

// Makes the summary, evidence and advice of a finding that has its nodes and its traffic's facts.
void put_into_words(Finding& finding);

}  // namespace fabric_diag

#pragma once

#include "model/diagnosis.hpp"
#include "model/signatures.hpp"

namespace fabric_diag {

// Runs every rule, reports each cause once with its symptoms under it, and gives the verdict.
Diagnosis diagnose(const Evidence& evidence, const Signatures& signatures);

}  // namespace fabric_diag

#pragma once

#include "model/diagnosis.hpp"

namespace fabric_diag {

// Which devices carried the probe's bytes on each node, and what the libraries said they used.
Transport find_transport(const Evidence& evidence);

}  // namespace fabric_diag

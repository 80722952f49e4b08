// What the MPI libraries say about the transport they chose.
#pragma once

#include "model/software.hpp"

namespace fabric_diag {

// For the probe's own ranks. They log during start-up and connection set-up, never per message.
Variables logging_variables(MpiFamily family, bool first_node);

}  // namespace fabric_diag

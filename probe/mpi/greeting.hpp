#pragma once

namespace fabric_diag {

// Tells the controller this rank's place, the library really loaded and whether it checks
// parameters.
void greet_controller();

}  // namespace fabric_diag

#pragma once

#include "model/evidence.hpp"

namespace fabric_diag {

// The step only starts mpirun's daemons. The application, its settings and the user's environment
// are those of mpirun, which is srun's parent.
void look_through_mpirun(StepInfo& step, Variables& environment);

}  // namespace fabric_diag

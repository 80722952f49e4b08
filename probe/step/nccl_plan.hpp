// The probe of a step that uses NCCL or RCCL and no MPI.
#pragma once

#include "step/plan.hpp"

namespace fabric_diag {

// Sets `step.nccl` if the command may be such a step's, and returns the library that it would load.
// That of a container is left for its nodes to find.
std::optional<NcclStack> look_for_nccl(StepInfo& step, const StepCommand& command,
                                       const std::optional<JobContainer>& container);

// Replaces all that the plan has taken from an MPI.
void turn_to_nccl(ProbePlan& plan, StepInfo& step, const NcclStack& nccl);

}  // namespace fabric_diag

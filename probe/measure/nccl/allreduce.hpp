#pragma once

#include "step/agents.hpp"

namespace fabric_diag {

// Sets the run's allreduce, if all of its pairs passed messages. With too little time left, it sets
// the run's problem.
void time_allreduce(Agents& agents, Deadline deadline, ProbeRun& run);

}  // namespace fabric_diag

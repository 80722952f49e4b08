// Which of srun's process-management interfaces a node's MPI can be started through.
#pragma once

#include "diagnose/case.hpp"

namespace fabric_diag {

// No types and not certain: nothing is known, or any will do.
struct PmiSupport {
  Lines types;           // values of srun's --mpi, the best first
  bool certain = false;  // no other works
};

PmiSupport pmi_support(const NodeCase& one);

// srun's --mpi without a version, else what the task's variables show; "" when unknown.
std::string pmi_offered(const StepInfo& step, const NodeSnapshot& node);

// Another way to start this MPI than the one that the step took.
std::string launch_advice(const Case& job, const NodeCase& one);

}  // namespace fabric_diag

// Makes a plan do what the application does: start as it starts, and make the calls it imports.
#pragma once

#include "step/plan.hpp"

namespace fabric_diag {

// Those that the step asks for. follow_application does this too.
void choose_tests(ProbePlan& plan, const StepInfo& step, const JobLauncher& launcher = {});

// `launcher` is the step's mpirun, if it has one.
void follow_application(ProbePlan& plan, StepInfo& step, JobLauncher launcher = {});

// Equal for plans whose trials of the application are alike.
std::string application_key(const ProbePlan& plan);

// The MPI's own mpirun in this process's environment, unless the batch script uses only srun.
std::optional<LauncherFailure> try_own_launcher(const ProbePlan& plan, Deadline deadline);

struct ScriptLaunchers {
  bool srun = false;
  bool mpirun = false;
  bool mpirun_has_settings = false;
};
ScriptLaunchers launchers_in_script(std::string_view script);

}  // namespace fabric_diag

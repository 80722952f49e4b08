#include "launch/mpirun_step.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "launch/mpirun_line.hpp"
#include "support/files.hpp"
#include "support/processes.hpp"
#include "support/text.hpp"

namespace fabric_diag {

void look_through_mpirun(StepInfo& step, Variables& environment) {
  const pid_t mpirun = parent_of(::getppid());
  if (Variables original = environment_of(mpirun); !original.empty())
    environment = std::move(original);
  const MpirunLine line = read_mpirun_line(arguments_of(mpirun), environment);
  for (const auto& [name, value] : line.settings) environment[name] = value;
  step.kind = StepKind::Mpirun;
  step.launcher_daemon = Path(step.program).filename();
  step.program = line.program;
  std::error_code ignored;
  const Path launcher = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", mpirun), ignored);
  // Open MPI 5's mpirun has turned into prterun, which says nothing of the MPI.
  if (name_matches_any(launcher.filename().native(),
                       std::array{"mpirun*", "mpiexec*", "orterun"})) {
    step.launcher = launcher;
  }
  step.launcher_settings = recorded_variables(line.settings);
  step.launcher_settings_visible = line.complete;
  step.nodes = step.job.nodes;
  step.tasks = 0;
  step.mpi_type.clear();
}

}  // namespace fabric_diag

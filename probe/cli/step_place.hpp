// How the plugin tells a command on a node where its step's evidence is.
#pragma once

#include "cli/command_line.hpp"
#include "slurm/commands.hpp"
#include "store/job_folder.hpp"
#include "support/child.hpp"

namespace fabric_diag {

struct StepPlace {
  std::string step;
  std::string step_folder;
  // For a component of a heterogeneous step, in place of the step's folder.
  std::string reports;
  std::string job;
  std::string program;

  void declare(CommandLine& command) {
    command.option("--step", step, "");
    command.option("--step-folder", step_folder, "");
    command.option("--reports", reports, "");
    command.option("--job", job, "");
    command.option("--program", program, "");
  }

  JobFolder join(const Variables& environment) const {
    if (reports.empty()) return JobFolder::join(job_folder_of(step_folder));
    JobIdentity component = job_from_environment(environment);
    component.id = job;
    return JobFolder::join(JobFolder::path_for(reports, component));
  }
};

}  // namespace fabric_diag

// What only Slurm's controller knows of a step.
#pragma once

#include <cstdint>
#include <string>

namespace fabric_diag {

struct StepFacts {
  std::string nodes;
  std::string job_nodes;
  std::string job_name;
  std::string account;
  std::string partition;
  std::string submit_host;
  std::string work_dir;
  int restarts = 0;
};

StepFacts ask_about_step(std::uint32_t job, std::uint32_t step);

// How long after its creation a step can still be launched.
double credential_lifetime_seconds();

}  // namespace fabric_diag

// What only Slurm's controller knows of a step.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/deadline.hpp"

namespace fabric_diag {

// The part of a step that lies in one job.
struct StepFacts {
  std::uint32_t job = 0;
  std::string nodes;
  std::uint32_t node_count = 0;
  std::uint32_t tasks = 0;
  std::string job_nodes;
  std::string job_name;
  std::string account;
  std::string partition;
  std::string submit_host;
  std::string work_dir;
  int restarts = 0;
  std::uint64_t node_megabytes = 0;  // the job's memory on an average node; 0 for no limit
  std::uint32_t het_job = 0;         // the heterogeneous job that this job is a component of
  std::uint32_t het_group = 0;
};

// With `all_components`, also the step's parts in the other components of the job.
std::vector<StepFacts> ask_about_step(std::uint32_t job, std::uint32_t step, bool all_components,
                                      Deadline deadline);

std::string ask_for_work_dir(std::uint32_t job);

// In seconds, by the controller's clock, which is the one that dates the credential.
double ask_for_step_age(std::uint32_t job, std::uint32_t step, Deadline deadline);

// The cluster that srun was sent to by --clusters or a federation; "" for its own.
std::string other_cluster();

// These are from slurm.conf, and ask nothing.
// How long after its creation a step can still be launched.
double credential_lifetime_seconds();
bool site_schedules_memory();
bool site_has_task_prolog();
// "60001-63000", or "".
std::string srun_port_range();
// False only if it is known that the cluster has no GPUs.
bool site_may_have_gpus();

}  // namespace fabric_diag

// The job that `inspect` is pointed at.
#pragma once

#include <sys/types.h>

#include "model/evidence.hpp"
#include "slurm/step_devices.hpp"
#include "support/child.hpp"

namespace fabric_diag {

struct RunningJob {
  JobIdentity identity;
  std::string first_component;  // its job id, in a heterogeneous job
  std::string component;        // its number there
  std::string step;             // "": the largest
  StepDevices devices;
};

// `name` is JOB, ARRAY_TASK or JOB+COMPONENT, with or without .STEP. Throws, saying why, unless
// that is one running job of this user.
RunningJob find_running_job(const std::string& name, const Variables& environment);

struct JobOwner {
  uid_t user = 0;
  gid_t group = 0;
};
// Throws if Slurm knows no such job. Unlike `scontrol show job`, this holds no text of the user's,
// in which another owner could be claimed.
JobOwner find_owner(const std::string& name, const Variables& environment);

// As find_running_job, from what `scontrol show job` printed.
RunningJob running_job_in(std::string_view shown, const std::string& name, uid_t user);

// Starts `fabric-diag SUBCOMMAND --job=ID...` once on each of these nodes of the job.
Command command_in_job(const RunningJob& job, const std::vector<std::string>& nodes,
                       const std::string& subcommand);

}  // namespace fabric_diag

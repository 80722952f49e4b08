// The GPUs and other generic resources that our steps ask for. Left alone a step inherits the job's
// request, which fits only the application's own count of nodes and tasks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/variables.hpp"
#include "support/deadline.hpp"

namespace fabric_diag {

// It holds on any of the application's nodes, with any number of tasks. Empty: the job has none.
struct StepDevices {
  std::string gres;         // on each node, as for --gres
  bool all_gpus = false;    // that the job has on each node, however many
  bool are_in_use = false;  // by another step of the job

  bool has_gpus() const;
  // It has parts of GPUs, whose other parts go to other jobs.
  bool shares_gpus() const;
  std::vector<std::string> srun_options() const;
  // For the srun that an mpirun starts. They replace the job's own request.
  void export_to(Variables& environment) const;
};

// Those of the application's `step`. If it is "", or Slurm might give a step that asks for as many
// some other ones, those of the job. Empty also if the controller does not say.
StepDevices ask_for_devices(const std::string& job_id, const std::string& step,
                            const Variables& environment, Deadline deadline);

// The same, from scontrol's records of the job and of its steps.
StepDevices devices_for(const Variables& job, const std::vector<Variables>& steps,
                        const std::string& step);

}  // namespace fabric_diag

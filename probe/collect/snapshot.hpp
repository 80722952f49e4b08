// Runs the collectors. None of these throws: a collector that fails is recorded and the rest go on.
#pragma once

#include "model/snapshot.hpp"
#include "model/topology.hpp"
#include "support/deadline.hpp"
#include "support/files.hpp"

namespace fabric_diag {

inline constexpr double kToolSeconds = 5;

struct SnapshotRequest {
  Path root = "/";           // where sys/, proc/, etc/ and dev/ are
  Variables environment;     // the task's, whole
  std::string program;       // the application as srun was given it; "" when there is none
  std::string launcher;      // the mpirun that started it; "" for the one on PATH
  std::string nccl_command;  // NcclCommand::path; "" when the step has none
  std::vector<TaskBinding> tasks;
  // In SPANK's task_init, Slurm has yet to apply the SLURM_RLIMIT_* variables.
  bool limits_pending = false;
  // SLURMD_NODENAME and the topology are this node's, even if Hydra started the task.
  bool node_variables_checked = false;
  // Of a task that is running already: what it really has.
  std::vector<Path> loaded_libraries;
  std::optional<Limits> limits;
  // The application is in a container and this process is not, so the MPI here is not its own.
  bool without_software = false;
};

// Quick: it runs on every node in every step.
NodeSnapshot take_snapshot(const SnapshotRequest& request);

// Slow: once per job for each `node.kind`. It sets environment variables for hwloc while it runs,
// so no other thread may use the environment meanwhile.
Topology collect_topology(const NodeSnapshot& node, const Path& root);

// Slow: once per job for each `node.profile`. The tools share the deadline.
SoftwareProfile collect_profile(const NodeSnapshot& node, const Variables& environment,
                                Deadline deadline);

// The MPI that `program` links, else that of `launcher`, else of the wrapper or launcher on PATH.
MpiStack find_mpi(const std::string& program, const Variables& environment,
                  const std::string& launcher = "");

// Equal for environments in which MPI behaves alike: it leaves out ids of jobs, steps and tasks.
std::string mpi_environment_key(const MpiStack& mpi, const Variables& environment);

// The variables worth recording, with the values of secrets withheld.
Variables recorded_variables(const Variables& environment);

// `text` without the values of the secrets in `environment`, the secrets that it gives away by
// itself, and the foreign assignments in the lists of variables that it prints.
std::string without_secrets(std::string text, const Variables& environment);

CounterSample sample_counters(const Path& root);

}  // namespace fabric_diag

// Everything recorded about one step, with real names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/config.hpp"
#include "model/container.hpp"
#include "model/inspection.hpp"
#include "model/probe_run.hpp"
#include "model/request.hpp"
#include "model/timeline.hpp"
#include "model/topology.hpp"

namespace fabric_diag {

struct JobIdentity {
  std::string id;
  int restarts = 0;
  std::string name;
  std::string user;
  std::string home;
  std::string account;
  std::string partition;
  std::string cluster;
  std::string submit_host;
  std::string work_dir;
  std::vector<std::string> nodes;
  FD_FIELDS(id, restarts, name, user, home, account, partition, cluster, submit_host, work_dir,
            nodes)
};

enum class StepKind {
  Srun,     // srun starts the application's ranks
  Mpirun,   // srun starts an MPI launcher's daemons, so its --mpi and binding say nothing
  Batch,    // the batch script
  Run,      // `fabric-diag run`: there is no application
  Table,    // `fabric-diag analyze`: there are only timings
  Inspect,  // `fabric-diag inspect`: the ranks were running already
};
FD_NAMES(StepKind, "srun", "mpirun", "batch", "run", "table", "inspect")

struct StepInfo {
  JobIdentity job;
  std::string id;  // "0", "batch"
  StepKind kind = StepKind::Srun;
  Request request;
  std::string started;  // UTC, ISO 8601
  std::vector<std::string> nodes;
  int tasks = 0;
  std::string program;   // the application's executable, never its arguments
  std::string launcher;  // the mpirun that started the step; "" when srun did, or unknown
  std::string mpi_type;  // srun's --mpi; "" when unknown
  std::vector<std::string> mpi_types_offered;  // `srun --mpi=list`, when it was asked
  // Settings on mpirun's command line, as variables. The snapshots' environments include them.
  Variables launcher_settings;
  bool launcher_settings_visible = true;
  std::string launcher_daemon;  // what mpirun had srun start: "orted"; "" when unknown
  std::string compile_command;  // what `probe` uses, or would use
  std::string launch_command;
  std::string probe_key;                    // names the ProbeRun that goes with this step
  std::optional<double> probe_age_seconds;  // when the step began, if an earlier step ran it
  std::string probed_in_step;  // for the batch step: the first of its steps that ran the probe
  std::optional<Container> container;
  std::optional<NcclCommand> nccl;  // the nodes say whether the step has the GPUs for it
  Config config;
  FD_FIELDS(job, id, kind, request, started, nodes, tasks, program, launcher, mpi_type,
            mpi_types_offered, launcher_settings, launcher_settings_visible, launcher_daemon,
            compile_command, launch_command, probe_key, probe_age_seconds, probed_in_step,
            container, nccl, config)
};

struct Evidence {
  StepInfo step;
  // In the step's order: the application's snapshot of each node or, until there is one, the
  // probe's. A node that sent neither is absent.
  std::vector<NodeSnapshot> nodes;
  std::vector<Topology> topologies;
  std::vector<SoftwareProfile> profiles;
  std::optional<ProbeRun> probe;
  std::optional<ProbeRun> shape;  // start-up and a first exchange at the step's own task count
  std::optional<Inspection> inspection;
  std::optional<Timeline> timeline;
  bool aliased = false;  // the sanitizer has replaced the names
  FD_FIELDS(step, nodes, topologies, profiles, probe, shape, inspection, timeline, aliased)
};

// The topologies and profiles that one step adds. In some clouds every node is a kind of its own.
inline constexpr std::size_t kMostToolRecords = 64;

inline std::string shape_key(const StepInfo& step) {
  return step.probe_key + "-" + std::to_string(step.tasks);
}

// Null when that part was not recorded.
const CollectiveTests* collectives_of(const Evidence& evidence);
const Topology* topology_of(const Evidence& evidence, const NodeSnapshot& node);
const SoftwareProfile* profile_of(const Evidence& evidence, const NodeSnapshot& node);

}  // namespace fabric_diag

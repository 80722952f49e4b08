// Decides how the probe is started, down to the commands.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/evidence.hpp"
#include "slurm/step_devices.hpp"
#include "step/container/job_container.hpp"
#include "step/job_launcher.hpp"
#include "step/probe_program.hpp"
#include "support/child.hpp"

namespace fabric_diag {

// What each task of the probe's step does after its snapshot.
enum class AgentJob { Probe, Survey, PmixTest };
FD_NAMES(AgentJob, "probe", "survey", "pmix-test")

struct LaunchMethod {
  std::string mpi_type;  // for srun --mpi; "" leaves it to Slurm
  std::string launcher;  // an mpirun to use instead
  bool like_application = false;
  bool with_job_options = false;  // `launcher` is the plan's job_launcher

  std::string description() const;
};

// srun reaches a component of a heterogeneous job only through the whole.
struct JobComponent {
  std::string het_job;  // "" for an ordinary job
  int group = 0;
};

struct ProbePlan {
  std::string job_id;
  JobComponent component;
  std::vector<std::string> job_nodes;
  std::vector<std::string> nodes;
  int tasks = 0;                    // dealt to the nodes in turn
  std::vector<std::string> layout;  // if not empty, each task's node instead
  Path layout_file;                 // the same, one a line, for the launcher
  int node_megabytes = 0;           // the job's memory on a node; 0 for no limit
  StepDevices devices;
  std::optional<ContainerWay> container;  // the agents go this way in
  std::string srun;
  Variables environment;
  std::string program;   // the application, which names the MPI library
  std::string launcher;  // the application's mpirun, if it has one
  MpiStack mpi;
  std::string nccl_command;       // for the agents, which see whether the step has GPUs
  std::optional<NcclStack> nccl;  // if set, the ranks use this and no MPI
  bool prebuilt = false;
  ProbeBuild build;
  std::vector<LaunchMethod> methods;  // to be tried in order; never empty
  std::string obstacle;               // why there can be no probe; "" if there can
  std::map<std::string, std::vector<std::string>> stall_suspects;  // each with its partners
  bool watches_links = true;  // for long enough to see one that comes and goes
  std::string map_file;
  Tests tests{false, false, false};
  int application_ranks = 0;  // for its collectives; more than `tasks` take a launch of their own
  bool seeks_causes = true;   // of a slow collective, in the nodes and the settings
  // What follow_application adds.
  std::optional<JobLauncher> job_launcher;
  bool tries_own_launcher = false;  // after the probe, where the job's way of starting is unknown
  std::vector<CallTrial> calls;
  Variables rank_settings;  // they beat the launcher's; "" unsets

  // The one that started `run`; the last, if none did.
  const LaunchMethod& method_of(const ProbeRun& run) const;
};

struct PlanInputs {
  Variables environment;  // the user's, before srun added to it
  std::string srun;       // "": the one on PATH
  std::vector<std::string> nodes;
  int tasks = 0;  // 0: from the request's ranks per node
  Path spare_folder;
  JobComponent component = {};
};

// Also records in `step` the commands, and what Slurm offers if that had to be asked.
ProbePlan plan_probe(StepInfo& step, const PlanInputs& inputs);

// Replaces what the plan has taken from this machine's MPI.
void adopt_containers_mpi(ProbePlan& plan, StepInfo& step, const MpiStack& mpi);

// For all of the plan's steps, also those that the job's own mpirun is made to start.
void give_devices(ProbePlan& plan, StepInfo& step, const StepDevices& devices);

struct LaunchCommands {
  Command step;                     // srun, whose standard input and output reach every node
  std::optional<Command> launcher;  // mpirun, whose tasks talk through that step's relays
  std::size_t tasks = 1;            // of the step, at least
};

LaunchCommands launch_commands(const ProbePlan& plan, const LaunchMethod& method, AgentJob job);
// The first method's commands, for a person to read.
std::string launch_line(const ProbePlan& plan);

}  // namespace fabric_diag

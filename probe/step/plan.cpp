#include "step/plan.hpp"

#include <fmt/core.h>

#include "collect/snapshot.hpp"
#include "slurm/commands.hpp"
#include "stack/launcher_words.hpp"
#include "stack/rail_variables.hpp"
#include "support/installation.hpp"
#include "support/programs.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// The --mpi type that this family's usual builds speak; "" if that depends on the site.
std::string usual_mpi_type(const MpiStack& mpi, const Variables& environment) {
  switch (mpi.family) {
    case MpiFamily::OpenMpi:
      return "pmix";
    case MpiFamily::Mpich:
    case MpiFamily::Mvapich:
      return "pmi2";
    case MpiFamily::IntelMpi: {
      const std::string client = value_of(environment, "I_MPI_PMI_LIBRARY");
      if (client.empty()) return "";
      return contains(client, "pmix") ? "pmix" : "pmi2";
    }
    case MpiFamily::CrayMpich:
      return "cray_shasta";
    case MpiFamily::Unknown:
      break;
  }
  return "";
}

std::vector<LaunchMethod> choose_methods(StepInfo& step, const ProbePlan& plan) {
  const std::string usual = usual_mpi_type(plan.mpi, plan.environment);
  const bool step_type_fits = !usual.empty() && starts_with(step.mpi_type, usual);
  if (step.kind == StepKind::Srun &&
      (plan.mpi.source == MpiSource::Application || step_type_fits)) {
    return {{step.mpi_type, "", true}};
  }
  if (step.kind == StepKind::Run && !step.mpi_type.empty()) return {{step.mpi_type, "", true}};

  std::vector<LaunchMethod> methods;
  if (!usual.empty()) {
    step.mpi_types_offered = offered_mpi_types(plan.srun, plan.environment);
    if (is_one_of(usual, step.mpi_types_offered)) methods.push_back({usual, "", false});
  }
  // Under `run` the application's way is unknown, but it is one of these, and this is the last.
  if (!plan.mpi.own_launcher.empty()) {
    methods.push_back({"", plan.mpi.own_launcher, step.kind != StepKind::Srun});
  }
  if (methods.empty()) methods.emplace_back();
  return methods;
}

std::string obstacle_to(const ProbePlan& plan) {
  if (plan.srun.empty()) return "there is no srun on PATH";
  if (plan.mpi.source == MpiSource::None) {
    return "no MPI was found: the command links none, and there is no mpicc or mpirun on PATH";
  }
  if (!plan.prebuilt && plan.build.command.empty()) {
    return fmt::format("no prebuilt probe fits {}, and its C++ wrapper is not on PATH",
                       plan.mpi.library.path);
  }
  return "";
}

std::vector<std::string> srun_words(const ProbePlan& plan, std::size_t tasks,
                                    const std::string& mpi_type, const Path& layout = {}) {
  const std::string& het_job = plan.component.het_job;
  std::vector<std::string> words{
      plan.srun,
      "--jobid=" + (het_job.empty() ? plan.job_id : het_job),
      "--overlap",
      "--job-name=fabric-diag",
      "--nodelist=" + (layout.empty() ? fold_hosts(plan.nodes) : layout.string()),
      fmt::format("--ntasks={}", tasks),
      layout.empty() ? "--distribution=cyclic" : "--distribution=arbitrary",
      "--overcommit",
      "--mem=0",
      "--cpu-bind=none",
      "--kill-on-bad-exit=0",
      "--wait=0"};
  if (!het_job.empty()) words.push_back(fmt::format("--het-group={}", plan.component.group));
  // Newer releases refuse a node count beside an arbitrary layout.
  if (layout.empty()) words.push_back(fmt::format("--nodes={}", plan.nodes.size()));
  if (!mpi_type.empty()) words.push_back("--mpi=" + mpi_type);
  for (std::string& option : plan.devices.srun_options()) words.push_back(std::move(option));
  return words;
}

void append_words(std::vector<std::string>& words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
}

// Hydra fills a node's slots before it goes on to the next, so one each deals the tasks in turn.
// Open MPI does that by itself, and would slow its ranks down if they outnumbered the slots.
std::size_t slots_per_node(const ProbePlan& plan, bool open_mpi) {
  const std::size_t nodes = plan.nodes.size();
  return open_mpi ? (plan.tasks + nodes - 1) / nodes : 1;
}

std::vector<std::string> placement_words(const ProbePlan& plan, bool open_mpi) {
  std::vector<std::string> words{"-n", std::to_string(plan.tasks)};
  if (!plan.layout_file.empty()) {
    if (open_mpi) append_words(words, {"--map-by", "seq:OVERSUBSCRIBE", "--bind-to", "none"});
    append_words(words, {open_mpi ? "--hostfile" : "-f", plan.layout_file});
    return words;
  }
  if (open_mpi) append_words(words, {"--map-by", "node", "--bind-to", "none"});
  if (!open_mpi) append_words(words, {"-ppn", "1"});
  // Only for part of a job: a launcher takes no folded list, and a word has a limited length.
  if (plan.nodes.size() < plan.job_nodes.size()) {
    const std::string slots = open_mpi ? fmt::format(":{}", slots_per_node(plan, true)) : "";
    append_words(words, {open_mpi ? "--host" : "-hosts", join(plan.nodes, slots + ",") + slots});
  }
  return words;
}

// A launcher learns of the job from these. An srun that made its own job has none of them, and
// without them the launcher would turn to ssh.
Variables mpirun_environment(const ProbePlan& plan, Variables environment, bool open_mpi) {
  for (auto entry = environment.begin(); entry != environment.end();) {
    entry = places_ranks(entry->first) ? environment.erase(entry) : ++entry;
  }
  const std::size_t nodes = plan.job_nodes.size();
  environment["SLURM_JOB_ID"] = environment["SLURM_JOBID"] = plan.job_id;
  environment["SLURM_JOB_NODELIST"] = environment["SLURM_NODELIST"] = fold_hosts(plan.job_nodes);
  environment["SLURM_JOB_NUM_NODES"] = environment["SLURM_NNODES"] = std::to_string(nodes);
  environment["SLURM_TASKS_PER_NODE"] =
      fmt::format("{}(x{})", slots_per_node(plan, open_mpi), nodes);
  environment["SLURM_OVERLAP"] = "1";  // its srun shares the nodes with the application's step
  plan.devices.export_to(environment);
  return environment;
}

Command mpirun_command(const ProbePlan& plan, const LaunchMethod& method,
                       const std::vector<std::string>& agent) {
  if (!method.with_job_options || !plan.job_launcher) {
    const bool open_mpi = plan.mpi.family == MpiFamily::OpenMpi;
    Command own{{method.launcher}, mpirun_environment(plan, plan.environment, open_mpi)};
    append_words(own.arguments, placement_words(plan, open_mpi));
    append_words(own.arguments, agent);
    return own;
  }
  const JobLauncher& launcher = *plan.job_launcher;
  std::vector<std::string> words = launcher.starting_options();
  append_words(words, placement_words(plan, launcher.is_open_mpi));
  if (!launcher.line.wrapper_settings.empty()) words.emplace_back("/usr/bin/env");
  for (const auto& [name, value] : launcher.line.wrapper_settings) {
    words.push_back(fmt::format("{}={}", name, value));
  }
  append_words(words, agent);
  return launcher.with(words,
                       mpirun_environment(plan, environment_for_own_step(launcher.environment),
                                          launcher.is_open_mpi));
}

}  // namespace

std::string LaunchMethod::description() const {
  if (!launcher.empty()) return Path(launcher).filename();
  return mpi_type.empty() ? "srun" : "srun --mpi=" + mpi_type;
}

const LaunchMethod& ProbePlan::method_of(const ProbeRun& run) const {
  return *std::find_if(methods.begin(), methods.end() - 1, [&](const LaunchMethod& method) {
    return method.description() == run.launch_method;
  });
}

ProbePlan plan_probe(StepInfo& step, const PlanInputs& inputs) {
  ProbePlan plan;
  plan.job_id = step.job.id;
  plan.component = inputs.component;
  plan.job_nodes = step.job.nodes;
  plan.nodes = inputs.nodes;
  // With one rank a node, the first node gets a second, for the same-node pair.
  const int ranks = step.request.ranks_per_node * static_cast<int>(plan.nodes.size());
  plan.tasks = inputs.tasks > 0 ? inputs.tasks : ranks + (step.request.ranks_per_node == 1 ? 1 : 0);
  plan.environment = environment_for_own_step(inputs.environment);
  // mpirun hands its environment to the ranks even in a job submitted with --export=NONE.
  if (step.kind == StepKind::Mpirun) plan.environment["SLURM_EXPORT_ENV"] = "ALL";
  plan.srun = inputs.srun.empty() ? find_program("srun", plan.environment).value_or("").string()
                                  : inputs.srun;
  plan.map_file = step.config.fabric.map;
  plan.program = step.program;
  plan.launcher = step.launcher;
  if (step.nccl) {
    plan.nccl_command = step.nccl->path;
    plan.rank_settings = step.nccl->settings;
  }
  plan.mpi = find_mpi(step.program, inputs.environment, step.launcher);
  plan.prebuilt = prebuilt_probe_for(plan.mpi).has_value();
  plan.build = plan_probe_build(plan.mpi, plan.environment, inputs.spare_folder);
  plan.obstacle = obstacle_to(plan);
  plan.methods = choose_methods(step, plan);

  step.compile_command = shell_line(plan.build.command);
  if (plan.prebuilt && !plan.build.command.empty()) {
    step.compile_command += "  # not needed: a prebuilt probe fits this library";
  }
  step.launch_command = launch_line(plan);
  return plan;
}

void adopt_containers_mpi(ProbePlan& plan, StepInfo& step, const MpiStack& mpi) {
  plan.mpi = mpi;
  plan.mpi.own_launcher.clear();  // it cannot be run from here
  plan.prebuilt = prebuilt_probe_for(mpi).has_value();
  plan.obstacle = mpi.source == MpiSource::None || plan.prebuilt
                      ? obstacle_to(plan)
                      : "no prebuilt probe fits the container's " + mpi.library.soname;
  std::vector<LaunchMethod> methods = choose_methods(step, plan);
  if (plan.job_launcher) methods.insert(methods.begin(), plan.methods.front());
  plan.methods = std::move(methods);
  step.compile_command.clear();
  step.launch_command = launch_line(plan);
}

void give_devices(ProbePlan& plan, StepInfo& step, const StepDevices& devices) {
  plan.devices = devices;
  // A context of ours would take the others' memory, or lock them out, and time their work too.
  if (devices.shares_gpus() || (devices.are_in_use && devices.has_gpus())) {
    plan.tests.gpu = false;
    if (plan.nccl && plan.obstacle.empty()) {
      plan.obstacle = devices.shares_gpus() ? "the job shares its GPUs with other jobs"
                                            : "another step is using the job's GPUs";
    }
  }
  if (plan.job_launcher) devices.export_to(plan.job_launcher->environment);
  step.launch_command = launch_line(plan);
}

std::string launch_line(const ProbePlan& plan) {
  const LaunchMethod& method = plan.methods.front();
  // Its options name the image, and may hold secrets.
  if (plan.container) return method.description() + "  # into the job's container";
  const LaunchCommands commands = launch_commands(plan, method, AgentJob::Probe);
  const std::string step = shell_line(commands.step.arguments);
  // The job's options may hold secrets.
  if (method.with_job_options) return step + " & " + method.launcher + "  # with the job's options";
  return commands.launcher ? step + " & " + shell_line(commands.launcher->arguments) : step;
}

LaunchCommands launch_commands(const ProbePlan& plan, const LaunchMethod& method, AgentJob job) {
  const ContainerWay way = plan.container.value_or(ContainerWay{{installed_command()}});
  std::vector<std::string> agent = way.command;
  agent.emplace_back("probe-agent");
  if (job != AgentJob::Probe) agent.push_back(fmt::format("--job={}", name_of(job)));
  if (!plan.program.empty()) agent.push_back("--program=" + plan.program);
  if (!plan.launcher.empty()) agent.push_back("--launcher=" + plan.launcher);
  if (!plan.nccl_command.empty()) agent.push_back("--nccl=" + plan.nccl_command);
  if (!plan.prebuilt && !plan.build.binary.empty()) {
    agent.push_back("--compiled=" + plan.build.binary.string());
  }
  // The launcher may pass on no variable, or set these itself.
  Variables settings = plan.rank_settings;
  if (const auto rail = plan.environment.find(kRailVariable); rail != plan.environment.end()) {
    settings.insert(*rail);
  }
  for (const auto& [name, value] : settings) {
    agent.push_back(fmt::format("{}={}", name, value));
  }

  LaunchCommands commands{{{}, plan.environment}, std::nullopt};
  if (method.launcher.empty()) {
    commands.step.arguments = srun_words(plan, plan.tasks, method.mpi_type, plan.layout_file);
    commands.tasks = plan.tasks;
    append_words(commands.step.arguments, way.srun_options);
    append_words(commands.step.arguments, agent);
    for (const auto& [name, value] : way.variables) commands.step.environment[name] = value;
    return commands;
  }
  const std::string relay = fmt::format("--relay=fabric-diag-{}-{}", plan.job_id, ::getpid());
  commands.step.arguments = srun_words(plan, plan.nodes.size(), "none");
  append_words(commands.step.arguments, {installed_command(), "probe-relay", relay});
  agent.push_back(relay);
  commands.launcher = mpirun_command(plan, method, agent);
  return commands;
}

}  // namespace fabric_diag

#include "measure/like_application.hpp"

#include <fmt/core.h>

#include <array>

#include "collect/nccl_stack.hpp"
#include "collect/settings_files.hpp"
#include "measure/calls/catalog.hpp"
#include "measure/launcher_trial.hpp"
#include "slurm/commands.hpp"
#include "step/mpirun_ranks.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::vector<CallTrial> imported_calls(const ProbePlan& plan) {
  if (plan.mpi.source != MpiSource::Application) return {};
  try {
    return calls_to_try(mpi_imports_of(plan.program, plan.environment), plan.tasks);
  } catch (const std::exception&) {
    return {};  // the snapshots say that its libraries cannot be listed
  }
}

// A variable would take the place of that setting.
bool a_file_sets_srun_options(const ProbePlan& plan) {
  for (const SettingsFile& file : read_settings_files("/", plan.mpi, plan.environment)) {
    for (const auto& setting : file.values) {
      if (contains(setting.first, "plm_slurm_args")) return true;
    }
  }
  return false;
}

void start_through(JobLauncher launcher, ProbePlan& plan) {
  launcher.names_steps = launcher.holds_step && !a_file_sets_srun_options(plan);
  // srun is left to measure with if the launcher fails.
  const auto is_mpirun = [](const LaunchMethod& method) { return !method.launcher.empty(); };
  auto& methods = plan.methods;
  methods.erase(std::remove_if(methods.begin(), methods.end(), is_mpirun), methods.end());
  if (methods.empty()) methods.emplace_back();
  methods.insert(methods.begin(), {"", launcher.name, true, true});
  plan.job_launcher = std::move(launcher);
}

// With as few ranks as reach every node, since the job's own count and binding are unknown.
JobLauncher own_launcher_of(const ProbePlan& plan) {
  JobLauncher own;
  own.environment = current_environment();
  plan.devices.export_to(own.environment);
  own.name = Path(plan.mpi.own_launcher).filename();
  const bool is_on_path = find_program(own.name, own.environment) == Path(plan.mpi.own_launcher);
  own.command = is_on_path ? own.name : plan.mpi.own_launcher;
  own.is_open_mpi = plan.mpi.family == MpiFamily::OpenMpi;
  own.line.parts = {""};
  own.line.options.emplace_back().words =
      split(own.is_open_mpi ? "-n 1 --map-by node --bind-to none"
                            : fmt::format("-n {} -ppn 1", plan.job_nodes.size()),
            " ");
  return own;
}

}  // namespace

void choose_tests(ProbePlan& plan, const StepInfo& step, const JobLauncher& launcher) {
  plan.tests = step.request.tests;
  if (!plan.tests.collectives) return;
  // The first node's second rank is only there for a pair within a node.
  const int nodes = static_cast<int>(plan.nodes.size());
  const int own_ranks = plan.tasks == nodes + 1 ? nodes : plan.tasks;
  // The probe deals mpirun's ranks out evenly, which would crowd a node of which the job has less.
  const bool has_own_shape = step.kind == StepKind::Srun ||
                             (step.kind == StepKind::Mpirun && step.tasks > 0 &&
                              step.tasks <= nodes * fewest_slots_on_a_node(launcher.environment));
  plan.application_ranks = has_own_shape ? std::max(step.tasks, nodes) : own_ranks;
}

void follow_application(ProbePlan& plan, StepInfo& step, JobLauncher launcher) {
  if (step.request.mode != Mode::Probe) return;
  choose_tests(plan, step, launcher);
  plan.calls = imported_calls(plan);
  if (launcher.can_be_repeated()) {
    start_through(std::move(launcher), plan);
    step.launch_command = launch_line(plan);
  }
  const Variables here = current_environment();
  const bool is_a_task = here.count("PMIX_RANK") + here.count("PMI_RANK") != 0;
  plan.tries_own_launcher = step.kind == StepKind::Run && step.mpi_type.empty() &&
                            !plan.mpi.own_launcher.empty() && !is_a_task &&
                            value_of(here, "SLURM_JOB_ID") == plan.job_id;
}

std::string application_key(const ProbePlan& plan) {
  std::string key = std::to_string(std::min(plan.application_ranks, plan.tasks + 1));
  plan.tests.for_each_field(
      [&](std::string_view test, bool is_chosen) { key += is_chosen ? test : "-"; });
  for (const CallTrial& trial : plan.calls) {
    key += fmt::format("{} {} {}\n", trial.call, trial.likely_called, trial.library_path);
  }
  if (plan.nccl) {
    key += plan.nccl->library.path;
    for (const auto& [name, value] : plan.rank_settings) key += name + "=" + value;
    Variables environment = plan.rank_settings;
    environment.insert(plan.environment.begin(), plan.environment.end());
    for (const SettingsFile& file : read_nccl_files(plan.nccl->family, "/", environment)) {
      for (const auto& [name, value] : file.values) key += name + "=" + value;
    }
  }
  if (!plan.job_launcher) return digest(key);
  for (const char* folder : {"TMPDIR", "TEMP", "TMP"}) key += value_of(plan.environment, folder);
  for (const LauncherOption& option : plan.job_launcher->line.options) {
    // The members of an ensemble differ in these, and their probes would disturb each other.
    const std::string name = option.name.substr(0, option.name.find(' '));
    const bool is_per_member =
        name_matches_any(name.substr(std::min(name.find_first_not_of('-'), name.size())),
                         std::array{"host*", "H", "f", "machine*", "rankfile", "rf", "cpu-*",
                                    "slot-list", "wd*", "gwdir", "x", "env", "genv"});
    key += (is_per_member ? name : shell_line(option.words)) + "\n";
  }
  return digest(key + join(plan.job_launcher->line.parts, "\n"));
}

ScriptLaunchers launchers_in_script(std::string_view script) {
  ScriptLaunchers found;
  for (const std::string_view line : split_lines(script)) {
    std::vector<std::string> words = split(line.substr(0, line.find('#')), " \t=\"'();&|`");
    if (words.empty() || is_one_of(words.front(), {"echo", "which", "type"})) continue;
    for (auto word = words.begin(); word != words.end(); ++word) {
      const std::string name = Path(*word).filename();
      found.srun = found.srun || name == "srun";
      if (!name_matches_any(name, std::array{"mpirun*", "mpiexec*", "orterun"})) continue;
      found.mpirun = true;
      JobLauncher launcher;
      launcher.line = read_mpirun_line({word, words.end()}, {{"PATH", ""}});
      found.mpirun_has_settings = found.mpirun_has_settings ||
                                  !launcher.starting_options().empty() || words.back() == "\\" ||
                                  (word + 1 != words.end() && starts_with(word[1], "$"));
    }
  }
  return found;
}

std::optional<LauncherFailure> try_own_launcher(const ProbePlan& plan, Deadline deadline) {
  const ScriptLaunchers used =
      launchers_in_script(batch_script_of(plan.job_id, plan.environment, deadline.or_in(2)));
  if (used.srun && !used.mpirun) return std::nullopt;
  auto failure = try_launcher(own_launcher_of(plan), plan.job_nodes.size(), deadline);
  if (!failure) return std::nullopt;
  // The script's own options may be what makes it work, but not under a folder that is lacking.
  failure->used_by_job =
      used.mpirun && (!used.mpirun_has_settings || !failure->folder_error.empty());
  return failure;
}

}  // namespace fabric_diag

// In srun: starts `fabric-diag watch-step`, and holds the application until it answers.

#include <slurm/slurm.h>
#include <sys/resource.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <list>
#include <stdexcept>

#include "model/container_options.hpp"
#include "model/handover.hpp"
#include "spank/after_exec.hpp"
#include "spank/controller.hpp"
#include "spank/known_facts.hpp"
#include "spank/plugin.hpp"
#include "spank/watcher.hpp"

namespace fabric_diag {
namespace {

constexpr int kStrictExitCode = 2;
// Making two folders and a file, on a file system that may be struggling.
constexpr double kRecordingSeconds = 10;
constexpr double kMergingSecondsPerNode = 0.005;
constexpr double kGraceSeconds = 1;
// Slurm lets no credential last under 5 s, so this much needs no question to the controller.
constexpr double kNegligibleSeconds = 1;
// Of a credential's life, for all questions to the controller.
constexpr double kControllersShare = 0.125;

// By the time of the hook srun has added its own settings, which a child would read as options.
Variables users_environment;
// srun has also raised this limit for itself, and the probe's srun would pass that on.
rlimit users_open_files{};
double srun_started = 0;
int components = 0;
// Only for a step of several components. A relative one is relative to the job.
std::string components_dir;
std::list<Watcher> watchers;  // one for each job that the step lies in
double merging_seconds = 0;

std::string real_path(const char* path) {
  std::array<char, PATH_MAX> real{};
  return ::realpath(path, real.data()) == nullptr ? "" : real.data();
}

// A relative dir= typed on this command is relative to here; an inherited one, to the job.
std::string report_dir(const Option& option) {
  const std::string& dir = option.request.dir;
  const bool inherited = value_of(users_environment, kOptionVariable) == option.text ||
                         value_of(users_environment, kJobOptionVariable) == option.text;
  return dir.empty() || dir[0] == '/' || inherited ? dir : real_path(".") + "/" + dir;
}

// With those of srun's options that say where a step runs, for our own steps.
Variables watchers_environment(const Variables& live) {
  Variables environment = users_environment;
  for (const auto& [name, value] : live) {
    if (is_container_option(name)) environment[name] = value;
  }
  const std::string cluster = other_cluster();
  if (!cluster.empty() && environment.count("SLURM_WORKING_CLUSTER") == 0) {
    environment["SLURM_CLUSTERS"] = cluster;
  }
  return environment;
}

Command watch_command(spank_t spank, const Option& option, const StepFacts& facts,
                      double budget_seconds) {
  const Variables live = current_environment();
  const std::pair<const char*, std::string> values[] = {
      {"option", option.text},
      {"dir", components > 1 ? components_dir : report_dir(option)},
      {"budget", std::to_string(budget_seconds)},
      {"srun", real_path("/proc/self/exe")},
      {"job", std::to_string(facts.job)},
      {"het-job", facts.het_job == 0 ? "" : std::to_string(facts.het_job)},
      {"het-group", facts.het_job == 0 ? "" : std::to_string(facts.het_group)},
      {"components", std::to_string(components)},
      {"node-megabytes", std::to_string(std::min<std::uint64_t>(facts.node_megabytes, INT_MAX))},
      {"restarts", std::to_string(facts.restarts)},
      {"job-name", facts.job_name},
      {"user", value_of(live, "SLURM_JOB_USER")},
      {"account", facts.account},
      {"partition", facts.partition},
      {"cluster", other_cluster().empty() ? value_of(live, "SLURM_CLUSTER_NAME") : other_cluster()},
      {"submit-host", facts.submit_host},
      {"work-dir", facts.work_dir},
      {"job-nodes", facts.job_nodes},
      {"step", std::to_string(step_item<std::uint32_t>(spank, S_JOB_STEPID))},
      {"nodes", facts.nodes},
      {"tasks", std::to_string(facts.tasks)},
      {"open-files", std::to_string(std::min<rlim_t>(users_open_files.rlim_cur, INT_MAX))},
      {"port-range", srun_port_range()},
      {"program", program_of(spank)},
      {"program-words", std::to_string(program_word_count(spank))},
      {"mpi", value_of(live, "SLURM_MPI_TYPE")}};
  Command command{command_words("watch-step"), watchers_environment(live)};
  if (!given_option()) command.arguments.emplace_back("--site-default");
  if (!site_may_have_gpus()) command.arguments.emplace_back("--no-gpus");
  for (const auto& [name, value] : values) {
    if (!value.empty()) command.arguments.push_back(std::string("--") + name + "=" + value);
  }
  return command;
}

// Slurm refuses to launch a step whose credential has expired. A SrunProlog, --bcast or the wait
// for another component may have used some of it already, and the launch itself needs the rest.
// Returns `wanted_seconds`, or as much of them as can be spared.
double spare_credential_seconds(const StepFacts& part, std::uint32_t step, double wanted_seconds,
                                Deadline controller_answers) {
  const auto spare_at = [&](double age) {
    return std::clamp((credential_lifetime_seconds() - age) / 2, 0.0, wanted_seconds);
  };
  // The step is no older than srun, which may also have waited for the job or for its nodes.
  const auto sruns_age = [] { return monotonic_seconds() - srun_started; };
  if (sruns_age() <= kNegligibleSeconds || spare_at(sruns_age()) == wanted_seconds) {
    return spare_at(sruns_age());
  }
  try {
    return spare_at(std::min(ask_for_step_age(part.job, step, controller_answers), sruns_age()));
  } catch (const std::exception&) {
    return spare_at(sruns_age());
  }
}

std::vector<StepFacts> parts_of_step(spank_t spank, bool launches, Deadline controller_answers) {
  const auto known = components > 1 ? std::nullopt : known_facts(spank, users_environment);
  // Scripts often unset the variables that give the job's memory, and our own step must fit in it.
  if (known && (known->node_megabytes > 0 || !launches || !site_schedules_memory())) {
    return {*known};
  }
  return ask_about_step(step_item<std::uint32_t>(spank, S_JOB_ID),
                        step_item<std::uint32_t>(spank, S_JOB_STEPID), components > 1,
                        controller_answers);
}

// Returns their answers.
std::vector<std::string> start_watchers(spank_t spank, const Option& option) {
  const Deadline controller_answers =
      Deadline::in(kControllersShare * credential_lifetime_seconds());
  const bool launches = option.request.mode == Mode::Probe || option.request.strict;
  const std::vector<StepFacts> parts = parts_of_step(spank, launches, controller_answers);
  const auto spare_seconds = [&](double wanted) {
    return spare_credential_seconds(parts.front(), step_item<std::uint32_t>(spank, S_JOB_STEPID),
                                    wanted, controller_answers);
  };
  const double budget_seconds = launches
                                    ? spare_seconds(option.request.budget_seconds)
                                    : std::min(option.request.budget_seconds, kRecordingSeconds);
  Deadline deadline = Deadline::in(budget_seconds + std::min(kGraceSeconds, 0.9 * budget_seconds));

  std::list<Watcher> started;
  merging_seconds = kRecordingSeconds;
  for (const StepFacts& part : parts) {
    merging_seconds += kMergingSecondsPerNode * part.node_count;
    started.emplace_back(watch_command(spank, option, part, budget_seconds), STDERR_FILENO);
  }
  std::vector<std::string> answers;
  for (Watcher& watcher : started) {
    if (!launches && !watcher.await_answer(deadline.or_in(kNegligibleSeconds))) {
      deadline = Deadline::in(spare_seconds(deadline.seconds_left()));
    }
    const auto answer = watcher.await_answer(deadline);
    if (!answer) throw std::runtime_error(kTooLate);
    answers.push_back(*answer);
  }
  watchers = std::move(started);
  return answers;
}

// Slurm ignores an optional plugin's error. And if srun exited here, its step would never complete
// and would keep the job's later steps waiting. So the step is launched, with nothing to run.
void withhold_application(spank_t spank, int status) {
  if (components > 1) std::exit(status);  // the other components' environments are fixed
  ::setenv(kWithheldVariable, std::to_string(status).c_str(), 1);
  // For a node that lacks the plugin.
  if (char* const program = program_in_slurm(spank)) *program = '\0';
}

bool may_be_wanted() {
  return users_environment.count(kOwnStepVariable) == 0 &&
         (given_option() || (!user_said_off() && site_may_have_defaults()));
}

}  // namespace

void remember_environment() {
  srun_started = monotonic_seconds();
  users_environment = current_environment();
  ::getrlimit(RLIMIT_NOFILE, &users_open_files);
}

// begin_step is called for just one component, when the others' environments are already fixed.
void end_component() {
  expect_inherited_option();
  if (++components == 1) return;
  ::unsetenv(kReportsVariable);
  if (!may_be_wanted()) return;
  components_dir = given_option() ? report_dir(*given_option()) : "";
  if (components_dir[0] != '/') {
    // A job that srun is about to make has no id yet, but its tasks start in its directory.
    const std::string job = value_of(users_environment, "SLURM_JOB_ID");
    components_dir.insert(0, (job.empty() ? "." : ask_for_work_dir(std::stoul(job))) + "/");
  }
  ::setenv(kReportsVariable, components_dir.c_str(), 1);
  announce_task_prolog(0);
}

void begin_step(spank_t spank) {
  if (step_item<std::uint32_t>(spank, S_JOB_STEPID) > SLURM_MAX_NORMAL_STEP_ID) return;
  if (!may_be_wanted()) return;
  const SrunSignals signals(program_word_count(spank));
  const std::optional<Option> option =
      given_option() ? given_option() : site_default(spank, users_environment);
  if (!option) return;
  for (const std::string& answer : start_watchers(spank, *option)) {
    if (answer[0] == kAnswerRecord && components <= 1) {
      ::setenv(kStepFolderVariable, answer.c_str() + 1, 1);
      announce_task_prolog(program_word_count(spank));
    }
    if (answer[0] == kAnswerRefuse) withhold_application(spank, kStrictExitCode);
  }
}

void withhold_if_signalled(spank_t spank) {
  if (SrunSignals::ending() != 0) withhold_application(spank, 128 + SrunSignals::ending());
}

void end_step() {
  std::list<Watcher> ending = std::move(watchers);
  for (Watcher& watcher : ending) watcher.dismiss();
  const Deadline deadline = Deadline::in(merging_seconds);
  for (Watcher& watcher : ending) {
    if (!watcher.ends_by(deadline)) throw std::runtime_error(kTooLate);
  }
}

}  // namespace fabric_diag

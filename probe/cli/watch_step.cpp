// Started by the plugin in srun. It answers on standard output when the application may start, and
// standard input ends when srun does.

#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>
#include <future>
#include <thread>

#include "cli/commands.hpp"
#include "model/handover.hpp"
#include "step/interruption.hpp"
#include "step/launchers_stream.hpp"
#include "step/mpirun_line.hpp"
#include "step/terminal.hpp"
#include "support/processes.hpp"
#include "support/programs.hpp"
#include "support/ranges.hpp"
#include "support/utc.hpp"
#include "workflows/checked_config.hpp"
#include "workflows/script_watch.hpp"
#include "workflows/step_watch.hpp"

namespace fabric_diag {
namespace {

struct WatchOptions {
  StepInfo step;
  std::string option;
  std::string dir;
  std::string nodes;
  std::string job_nodes;
  StepSetting setting;
  double budget_seconds = 0;
  int open_files = 0;
};

void answer_plugin(char answer, const std::string& detail = "") {
  write_all(STDOUT_FILENO, answer + detail + '\0');
}

bool srun_ends_within(double seconds) {
  return becomes_readable(STDIN_FILENO, Deadline::in(seconds));
}

void restore_open_files_limit(int soft) {
  rlimit limit{};
  if (soft <= 0 || ::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = soft;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

StepInfo described_step(const WatchOptions& options, const std::string& config_file) {
  StepInfo step = options.step;
  step.request = parse_request(options.option);
  step.request.dir = options.dir;
  step.started = utc_now();
  step.nodes = expand_hosts(options.nodes);
  step.job.nodes = expand_hosts(options.job_nodes);
  step.job.home = value_of(current_environment(), "HOME");
  step.config = load_checked_config(config_file);
  step.request.budget_seconds = step.config.policy.allowed_budget(options.budget_seconds);
  return step;
}

// Slurm gave the signal to the probe's tasks, since the application had none yet. It gets it when
// it is as old as it would have been, so that it has had the same time to set up a handler.
void pass_on_step_signal(const WatchOptions& options, double age_seconds, int number) {
  constexpr double kLaunchSeconds = 0.5;
  constexpr double kScancelSeconds = 10;
  if (srun_ends_within(age_seconds + kLaunchSeconds)) return;
  const Variables environment = current_environment();
  const Path beside_srun = Path(options.setting.srun).replace_filename("scancel");
  const Command command{
      {find_program("scancel", environment).value_or(beside_srun),
       fmt::format("--signal={}", number), options.step.job.id + "." + options.step.id},
      environment};
  if (!capture(command, Deadline::in(kScancelSeconds)).success() && !srun_ends_within(0)) {
    ::kill(::getppid(), number);
  }
}

// Hydra waits for ever for daemons that have ended without a word, and would keep the allocation.
// srun does not outlast its step, nor this process srun, so another sees to it.
void end_launcher_after_srun() {
  constexpr double kGraceSeconds = 1;
  const pid_t mpirun = parent_of(::getppid());
  const std::string executable = process_link(mpirun, "exe");
  if (!is_launcher_program(executable) || ::fork() != 0) return;
  close_output_streams();
  while (!srun_ends_within(kGraceSeconds)) continue;
  for (const int number : {SIGTERM, SIGKILL}) {
    for (const Deadline grace = Deadline::in(kGraceSeconds); !grace.passed();) {
      if (process_link(mpirun, "exe") != executable) ::_exit(0);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    ::kill(mpirun, number);
  }
  ::_exit(0);
}

std::string refusal(const WatchOptions& options) {
  std::string text = "fabric-diag: the application was not started, because of `strict`\n";
  if (is_launcher_daemon(options.step.program)) {
    text +=
        "  what mpirun says next, of lost daemons, proxies or a network failure, is caused by this "
        "stop\n";
  }
  return text;
}

int watch_step(const WatchOptions& options, const std::string& config_file) {
  const double started = monotonic_seconds();
  const Deadline budget = Deadline::in(options.budget_seconds);
  catch_interruptions();
  restore_open_files_limit(options.open_files);
  if (is_launcher_daemon(options.step.program)) adopt_launchers_error_stream();
  bool answered = false;
  std::future<void> courier;
  const auto let_start = [&](const std::optional<Path>& folder) {
    answer_plugin(folder ? kAnswerRecord : kAnswerIgnore, folder.value_or(""));
    answered = true;
    if (const auto signal = step_signal()) {
      courier = std::async(std::launch::async, pass_on_step_signal, std::cref(options),
                           signal->at - started, signal->number);
    }
  };
  try {
    StepInfo step = described_step(options, config_file);
    const Deadline allowed =
        budget.earlier_by(options.budget_seconds - step.request.budget_seconds);
    StepWatch watch(std::move(step), options.setting, allowed);
    if (watch.prepare()) {
      let_start(watch.private_folder());
      if (watch.private_folder()) watch.follow(STDIN_FILENO);
    } else {
      tell_user(refusal(options));
      if (is_launcher_daemon(options.step.program)) end_launcher_after_srun();
      answer_plugin(kAnswerRefuse);
    }
  } catch (const std::exception& error) {
    tell_user(std::string("fabric-diag: no report for this step: ") + error.what() + "\n");
    if (!answered) let_start(std::nullopt);
  }
  if (courier.valid()) courier.wait();
  close_output_streams();
  return 0;
}

}  // namespace

void declare_watch_step(CommandLine& root) {
  const auto options = std::make_shared<WatchOptions>();
  StepInfo& step = options->step;
  CommandLine command = root.subcommand("watch-step");
  command.required("--option", options->option, "");
  command.option("--dir", options->dir, "");
  command.option("--budget", options->budget_seconds, "");
  command.option("--open-files", options->open_files, "");
  command.required("--srun", options->setting.srun, "");
  command.option("--het-job", options->setting.component.het_job, "");
  command.option("--het-group", options->setting.component.group, "");
  command.option("--port-range", options->setting.port_range, "");
  command.option("--components", options->setting.components, "");
  command.option("--node-megabytes", options->setting.node_megabytes, "");
  command.option("--program-words", options->setting.program_words, "");
  command.flag("--no-gpus", options->setting.cluster_lacks_gpus, "");
  command.flag("--site-default", options->setting.is_site_default, "");
  command.required("--job", step.job.id, "");
  command.option("--restarts", step.job.restarts, "");
  command.option("--job-name", step.job.name, "");
  command.option("--user", step.job.user, "");
  command.option("--account", step.job.account, "");
  command.option("--partition", step.job.partition, "");
  command.option("--cluster", step.job.cluster, "");
  command.option("--submit-host", step.job.submit_host, "");
  command.required("--work-dir", step.job.work_dir, "");
  command.required("--job-nodes", options->job_nodes, "");
  command.required("--step", step.id, "");
  command.required("--nodes", options->nodes, "");
  command.option("--tasks", step.tasks, "");
  command.option("--program", step.program, "");
  command.option("--mpi", step.mpi_type, "");
  command.on_run([options](const std::string& config) { return watch_step(*options, config); });
}

}  // namespace fabric_diag

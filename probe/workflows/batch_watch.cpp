#include "workflows/batch_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <future>
#include <thread>

#include "measure/launcher_trial.hpp"
#include "model/handover.hpp"
#include "step/interruption.hpp"
#include "step/node/recorder.hpp"
#include "step/plan.hpp"
#include "support/processes.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"
#include "workflows/publishing.hpp"
#include "workflows/script_watch.hpp"
#include "workflows/shared_probe.hpp"
#include "workflows/step_reporter.hpp"
#include "workflows/watch/run_watch.hpp"

namespace fabric_diag {
namespace {

// mpirun does not wait for its srun, so the script can end before a short step has its report.
void await_step_watchers(const std::string& job) {
  constexpr double kLastReportSeconds = 8;
  const Deadline deadline = Deadline::in(kLastReportSeconds);
  for (const std::string& name : list_folder("/proc")) {
    const auto is_watcher = [&, pid = static_cast<pid_t>(parse_unsigned(name).value_or(0))] {
      // The name first: to read a stranger's arguments can wait on its memory.
      if (pid == 0 || read_attribute(Path("/proc") / name / "comm") != "fabric-diag") return false;
      const std::vector<std::string> words = arguments_of(pid);
      return is_one_of("watch-step", words) && is_one_of("--job=" + job, words);
    };
    while (is_watcher() && !deadline.passed()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
}

// What the job has written to its error file since this was made; "" if that is no file.
class JobOutput {
 public:
  std::string tail() const {
    constexpr off_t kMostBytes = 256 << 10;
    const off_t end = size();
    const off_t from = std::max(start_, end - kMostBytes);
    if (from >= end) return "";
    const auto text = std::make_shared<std::string>(end - from, '\0');
    const bool answered = Patience().outlasts([text, from] {
      const Descriptor file(::open("/proc/self/fd/2", O_RDONLY | O_CLOEXEC));
      text->resize(std::max<ssize_t>(0, ::pread(file.get(), text->data(), text->size(), from)));
    });
    return answered ? *text : "";
  }

 private:
  static off_t size() {
    struct stat status {};
    return ::fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
  }
  off_t start_ = size();
};

std::optional<LauncherFailure> failure_of_launcher(const ScriptWatch& watch, const StepInfo& step,
                                                   const std::string& output, bool script_failed) {
  constexpr double kTrialSeconds = 9;
  constexpr double kStillbornSeconds = 1;
  const std::optional<JobLauncher>& launcher = watch.unheard_launcher();
  // Without one that went unheard, a complaint in the output is of a step that has its verdict.
  if (!launcher && watch.has_spoken()) return std::nullopt;
  std::optional<LauncherFailure> complaint = launcher_failure_in(
      without_secrets(output, launcher ? launcher->environment : current_environment()));
  if (!launcher || !launcher->can_be_repeated() || interrupted() ||
      (watch.has_spoken() && !script_failed && !complaint)) {
    return complaint;
  }
  auto failure = try_launcher(*launcher, step.job.nodes.size(), Deadline::in(kTrialSeconds));
  // The script may since have removed a host file or a program with which its mpirun did well.
  const bool failed_then =
      complaint || (script_failed && watch.launchers_seconds() < kStillbornSeconds);
  return failure && (failed_then || !failure->variable.empty()) ? failure : complaint;
}

}  // namespace

BatchWatch::BatchWatch(StepInfo step, const Variables& environment, int megabytes)
    : step_(std::move(step)), folder_(JobFolder::create(reports_parent(step_), step_.job)) {
  plan_probe(step_, {environment, "", step_.job.nodes, 0, folder_.private_folder()});
  if (step_.nccl) {
    step_.compile_command.clear();
    step_.launch_command.clear();
  }
  folder_.save_step(step_);
  SnapshotRequest request;
  request.environment = environment;
  request.limits_pending = true;
  record_node(folder_, step_, request, megabytes);
  folder_.merge_snapshots(step_.id);
  publish(folder_, judge(folder_.load_evidence(step_.id)));
}

bool BatchWatch::has_other_steps() const {
  return folder_.files()
      .ask([folder = folder_] { return folder.steps().size() > 1; })
      .value_or(false);
}

void BatchWatch::follow(pid_t script, int ending_fd) {
  const bool probes = step_.request.mode == Mode::Probe;
  const JobOutput output;
  ScriptWatch watch(script);
  // On a single node mpirun starts no step, so nobody else would watch its ranks.
  StepReporter reporter(folder_, step_.id);
  std::optional<RunWatch> run;
  std::future<void> running;
  if (step_.request.watch && step_.job.nodes.size() == 1 && folder_.files().problem().empty()) {
    run.emplace(folder_, step_, WatchSetting(), [&] { reporter.report_news(); });
    run->watch_this_node(step_.nodes.front());
    running = std::async(std::launch::async, [&] { run->serve_to_end(ending_fd); });
  }
  if (probes) watch.watch_until_readable(ending_fd);
  if (running.valid()) running.get();
  std::string ending;
  read_some(ending_fd, ending);
  if (run && run->finish(ending != std::string(1, kScriptSucceeded))) reporter.report_news();
  await_step_watchers(step_.job.id);
  if (!probes || ending.empty()) return;
  auto failure = ending[0] == kScriptKilled
                     ? std::nullopt
                     : failure_of_launcher(watch, step_, output.tail(), ending[0] == kScriptFailed);
  if (failure || (!watch.has_spoken() && !has_other_steps())) report(std::move(failure));
}

void BatchWatch::report(std::optional<LauncherFailure> failure) {
  if (failure) {
    ProbeRun run;
    run.step = step_.id;
    run.problem = failure->launcher + " started no step";
    run.launcher_failure = std::move(failure);
    step_.probe_key = probe_key_of(step_.id);
    folder_.save(folder_.shared_file(Shared::Probe, step_.probe_key), run);
    folder_.save_step(step_);
  }
  const Report report = judge(folder_.load_evidence(step_.id));
  if (report.evidence.probe) publish(folder_, report);
  announce(folder_, report);
}

}  // namespace fabric_diag

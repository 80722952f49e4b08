#include "step/interruption.hpp"

#include <csignal>
#include <cstring>
#include <vector>

#include "slurm/commands.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

volatile std::sig_atomic_t interrupting_signal = 0;
volatile std::sig_atomic_t ending_requests = 0;
volatile std::sig_atomic_t echoed_sender = -1;
std::optional<StepSignal> signal_to_step;

std::vector<int> signals_users_send(bool beside_mpirun) {
  std::vector<int> numbers{SIGUSR1, SIGUSR2, SIGALRM};
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) numbers.push_back(number);
  if (!beside_mpirun) numbers.insert(numbers.end(), {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU});
  return numbers;
}

struct EndedTasks {
  std::size_t count = 0;
  std::string_view cause;
};

// srun: error: cn1: tasks 0,2: User defined signal 1
std::vector<EndedTasks> ended_tasks_in(std::string_view srun_output) {
  std::vector<EndedTasks> ended;
  for (const std::string_view line : split_lines(srun_output)) {
    const std::size_t tasks = line.find(": task");
    if (!contains(line, "error: ") || tasks == std::string_view::npos) continue;
    const std::vector<std::string> words = split(line.substr(tasks), ": ");
    const std::string_view cause = line.substr(line.rfind(": ") + 2);
    ended.push_back({words.size() > 1 ? parse_cpu_list(words[1]).size() : 0,
                     cause.substr(0, cause.find(" (core"))});
  }
  return ended;
}

}  // namespace

void catch_interruptions() {
  struct sigaction action {};
  action.sa_sigaction = [](int number, siginfo_t* signal, void* /*context*/) {
    interrupting_signal = number;
    if (number == SIGTERM || number == SIGHUP) ending_requests = ending_requests + 1;
    const auto byte = static_cast<char>(number);
    if (signal->si_pid == echoed_sender) write_all(STDOUT_FILENO, {&byte, 1});
  };
  action.sa_flags = SA_RESTART | SA_SIGINFO;
  for (const int number : signals_users_send(false)) ::sigaction(number, &action, nullptr);
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
}

void echo_interruptions(pid_t sender) {
  echoed_sender = sender;
  catch_interruptions();
}

bool interrupted() { return interrupting_signal != 0 || signal_to_step; }

int requests_to_end() { return ending_requests; }

bool interrupted_by_keyboard() { return interrupting_signal == SIGINT && !signal_to_step; }

int signal_to_tasks(std::string_view srun_output, bool beside_mpirun) {
  for (const EndedTasks& ended : ended_tasks_in(srun_output)) {
    for (const int number : signals_users_send(beside_mpirun)) {
      if (ended.cause == ::strsignal(number)) return number;
    }
  }
  return 0;
}

bool has_reached_whole_step(int number, std::string_view srun_output, std::size_t tasks) {
  // More than one node has by default. srun's words on all of a large step are not kept.
  constexpr std::size_t kEnoughTasks = 3;
  std::size_t count = 0;
  for (const EndedTasks& ended : ended_tasks_in(srun_output))
    count += ended.cause == ::strsignal(number) ? ended.count : 0;
  return count >= std::min(tasks, kEnoughTasks);
}

bool says_step_ended_for_failure(std::string_view srun_output) {
  return contains(srun_output, " DUE TO TASK FAILURE ***");
}

void note_step_signal(StepSignal signal) {
  if (signal.number != 0 && !signal_to_step) signal_to_step = signal;
}

std::optional<StepSignal> step_signal() { return signal_to_step; }

void notice_cancellation(const ProbePlan& plan, const ProbeRun& run) {
  const bool went_wrong = run.outcome == ProbeOutcome::StartupFailure ||
                          std::any_of(run.rails.begin(), run.rails.end(),
                                      [](const RailRun& rail) { return !rail.problem.empty(); });
  if (went_wrong && !interrupted() &&
      job_has_ended(plan.job_id, plan.environment, Deadline::in(1))) {
    note_step_signal({SIGTERM, monotonic_seconds()});
  }
}

void note_interruption(ProbeRun& run) {
  if (!interrupted()) return;
  if (run.problem.empty()) run.problem = "it was interrupted";
  if (!signal_to_step) return;
  run.problem = std::string("it was interrupted by a signal to the job: ") +
                ::strsignal(signal_to_step->number);
  if (run.timings.pairs.empty()) run.outcome = ProbeOutcome::NotRun;
  // The signal may have ended a trial a moment before srun told of it.
  run.pmix_test.reset();
  run.starts_without_suspects.reset();
  run.launcher_failure.reset();
  run.calls.clear();
  for (RankRecord& rank : run.ranks) rank.waiting_for_peers = true;
}

}  // namespace fabric_diag

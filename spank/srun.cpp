// In srun: starts `fabric-diag watch-step`, and holds the application until it answers.

#include <poll.h>
#include <slurm/slurm.h>
#include <sys/resource.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "model/handover.hpp"
#include "spank/controller.hpp"
#include "spank/plugin.hpp"
#include "support/child.hpp"

namespace fabric_diag {
namespace {

constexpr int kStrictExitCode = 2;
// Making two folders and a file, on a file system that may be struggling.
constexpr double kRecordingSeconds = 10;
constexpr double kGraceSeconds = 1;
constexpr double kPolicySeconds = 5;

// By the time of the hook srun has added its own settings, which a child would read as options.
Variables users_environment;
// srun has also raised this limit for itself, and the probe's srun would pass that on.
rlimit users_open_files{};
std::unique_ptr<Child> watcher;
Descriptor watchers_input;
double merging_seconds = 0;

std::string real_path(const char* path) {
  std::array<char, PATH_MAX> real{};
  return ::realpath(path, real.data()) == nullptr ? "" : real.data();
}

template <class Value>
Value step_item(spank_t spank, spank_item_t item) {
  Value value{};
  spank_get_item(spank, item, &value);
  return value;
}

// Only the program's name leaves srun. Its arguments may hold secrets.
std::string program_of(spank_t spank) {
  int count = 0;
  char** arguments = nullptr;
  spank_get_item(spank, S_JOB_ARGV, &count, &arguments);
  return count > 0 ? arguments[0] : "";
}

// A relative dir= typed on this command is relative to here; an inherited one, to the job.
std::string report_dir(const Option& option) {
  const std::string& dir = option.request.dir;
  const bool inherited = value_of(users_environment, kOptionVariable) == option.text;
  return dir.empty() || dir[0] == '/' || inherited ? dir : real_path(".") + "/" + dir;
}

Command watch_command(spank_t spank, const Option& option, double budget_seconds) {
  const auto job = step_item<std::uint32_t>(spank, S_JOB_ID);
  const auto step = step_item<std::uint32_t>(spank, S_JOB_STEPID);
  const StepFacts facts = ask_about_step(job, step);
  const Variables live = current_environment();
  const std::pair<const char*, std::string> values[] = {
      {"option", option.text},
      {"dir", report_dir(option)},
      {"budget", std::to_string(budget_seconds)},
      {"srun", real_path("/proc/self/exe")},
      {"job", std::to_string(job)},
      {"restarts", std::to_string(facts.restarts)},
      {"job-name", facts.job_name},
      {"user", value_of(live, "SLURM_JOB_USER")},
      {"account", facts.account},
      {"partition", facts.partition},
      {"cluster", value_of(live, "SLURM_CLUSTER_NAME")},
      {"submit-host", facts.submit_host},
      {"work-dir", facts.work_dir},
      {"job-nodes", facts.job_nodes},
      {"step", std::to_string(step)},
      {"nodes", facts.nodes},
      {"tasks", std::to_string(step_item<std::uint32_t>(spank, S_JOB_TOTAL_TASK_COUNT))},
      {"open-files", std::to_string(std::min<rlim_t>(users_open_files.rlim_cur, INT_MAX))},
      {"program", program_of(spank)},
      {"mpi", value_of(live, "SLURM_MPI_TYPE")}};
  Command command{command_words("watch-step"), users_environment};
  for (const auto& [name, value] : values) {
    if (!value.empty()) command.arguments.push_back(std::string("--") + name + "=" + value);
  }
  return command;
}

std::string await_answer(const Descriptor& answers, Deadline deadline) {
  std::string answer;
  for (pollfd watched{answers.get(), POLLIN, 0}; !deadline.passed();) {
    if (::poll(&watched, 1, deadline.poll_milliseconds()) <= 0) continue;
    std::array<char, PATH_MAX> block{};
    const ssize_t count = ::read(answers.get(), block.data(), block.size());
    if (count <= 0) throw std::runtime_error("the fabric-diag command ended unexpectedly");
    answer.append(block.data(), static_cast<std::size_t>(count));
    if (answer.back() == '\0') return answer;
  }
  throw std::runtime_error("the fabric-diag command did not finish in time");
}

// The plugin reads no YAML, so it asks the command, but only at a site that has defaults.
std::optional<Option> site_default(spank_t spank) {
  if (user_said_off() || !site_may_have_defaults()) return std::nullopt;
  // In the live environment srun has replaced the job's node count with the step's.
  const bool in_allocation = value_of(users_environment, "SLURM_JOB_ID") ==
                             std::to_string(step_item<std::uint32_t>(spank, S_JOB_ID));
  std::string nodes = in_allocation ? value_of(users_environment, "SLURM_JOB_NUM_NODES") : "";
  if (nodes.empty()) nodes = std::to_string(step_item<std::uint32_t>(spank, S_JOB_NNODES));
  Command command{command_words("default-option"), {}};
  command.arguments.insert(
      command.arguments.end(),
      {"--nodes", nodes, "--partition", value_of(current_environment(), "SLURM_JOB_PARTITION")});
  try {
    Pipe answers;
    const Child asked(command, ChildSetup{-1, answers.write_end.get()});
    answers.write_end.close();
    std::string text = await_answer(answers.read_end, Deadline::in(kPolicySeconds));
    text.pop_back();
    const Request request = parse_request(text);
    if (request.mode != Mode::Off) return Option{text, request};
  } catch (const std::exception& error) {
    // This user asked for nothing, and is not told of the site's mistake. `doctor` shows it.
    slurm_debug("fabric-diag: no site default: %s", error.what());
  }
  return std::nullopt;
}

}  // namespace

void remember_environment() {
  users_environment = current_environment();
  ::getrlimit(RLIMIT_NOFILE, &users_open_files);
}

void begin_step(spank_t spank) {
  if (users_environment.count(kOwnStepVariable) != 0 ||
      step_item<std::uint32_t>(spank, S_JOB_STEPID) > SLURM_MAX_NORMAL_STEP_ID) {
    return;
  }
  const std::optional<Option> option = given_option() ? given_option() : site_default(spank);
  if (!option) return;
  double budget_seconds = std::min(option->request.budget_seconds, kRecordingSeconds);
  if (option->request.mode == Mode::Probe || option->request.strict) {
    // The step's credential is ageing meanwhile, and a site Prolog spends from it too.
    budget_seconds = std::min(option->request.budget_seconds, credential_lifetime_seconds() / 2);
  }
  const Deadline deadline = Deadline::in(budget_seconds + kGraceSeconds);
  merging_seconds = kRecordingSeconds + 0.005 * step_item<std::uint32_t>(spank, S_JOB_NNODES);

  Pipe input;
  Pipe answers;
  ChildSetup setup{input.read_end.get(), answers.write_end.get(), STDERR_FILENO};
  setup.own_group = false;  // so that Ctrl-C reaches it
  auto started = std::make_unique<Child>(watch_command(spank, *option, budget_seconds), setup);
  answers.write_end.close();
  const std::string answer = await_answer(answers.read_end, deadline);

  watcher = std::move(started);
  watchers_input = std::move(input.write_end);
  if (answer[0] == kAnswerRecord) ::setenv(kStepFolderVariable, answer.c_str() + 1, 1);
  // Slurm ignores an optional plugin's error. When srun exits, its shepherd process ends the step.
  if (answer[0] == kAnswerRefuse) std::exit(kStrictExitCode);
}

void end_step() {
  if (!watcher) return;
  watchers_input.close();
  const auto status = watcher->wait(Deadline::in(merging_seconds));
  watcher.reset();
  if (!status) throw std::runtime_error("the fabric-diag command did not finish in time");
}

}  // namespace fabric_diag

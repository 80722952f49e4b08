// In slurmstepd. Root only makes some anonymous memory and pipes. Everything that involves the
// job's environment, files or programs happens in task_init, which runs wholly as the user.

#include <sched.h>
#include <slurm/slurm.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <thread>

#include "model/handover.hpp"
#include "spank/after_exec.hpp"
#include "spank/held_signals.hpp"
#include "spank/known_facts.hpp"
#include "spank/plugin.hpp"
#include "support/child.hpp"
#include "support/self_signal.hpp"

namespace fabric_diag {
namespace {

constexpr double kOtherTasksSeconds = 2;
// The tools' shared limit, and time to write.
constexpr double kNodeSeconds = 10;
constexpr std::size_t kMaskSets = 8;  // 8,192 CPUs

// Each task leaves its binding here, so that one task can record them all in one file.
struct TaskSlot {
  std::atomic<bool> filled;
  std::uint32_t rank;
  std::array<cpu_set_t, kMaskSets> cpus;
};

TaskSlot* slots = nullptr;
std::uint32_t slot_count = 0;

bool job_has_variable(spank_t spank, const char* name) {
  std::array<char, 2> value{};
  return spank_getenv(spank, name, value.data(), value.size()) != ESPANK_ENV_NOEXIST;
}

bool is_watched(spank_t spank) {
  return job_has_variable(spank, kStepFolderVariable) || job_has_variable(spank, kReportsVariable);
}

// Slurm promises this for task_init, and all that follows there depends on it.
bool is_wholly_the_user(spank_t spank) {
  std::array<uid_t, 3> ids{};
  const auto user = step_item<uid_t>(spank, S_JOB_UID);
  return ::getresuid(ids.data(), &ids[1], &ids[2]) == 0 && ids == std::array{user, user, user};
}

// srun's hook has seen only one component of a heterogeneous step, so the node names its own.
std::vector<std::string> whereabouts_words(spank_t spank, const Variables& environment) {
  const std::string step =
      "--step=" + std::to_string(step_item<std::uint32_t>(spank, S_JOB_STEPID));
  if (environment.count(kReportsVariable) == 0) {
    return {step, "--step-folder=" + value_of(environment, kStepFolderVariable)};
  }
  return {step, "--reports=" + environment.at(kReportsVariable), "--program=" + program_of(spank),
          "--job=" + std::to_string(step_item<std::uint32_t>(spank, S_JOB_ID))};
}

std::string binding_word(const TaskSlot& slot) {
  const auto has = [&](std::size_t cpu) {
    return CPU_ISSET_S(cpu, sizeof slot.cpus, slot.cpus.data());
  };
  std::string ranges;
  for (std::size_t cpu = 0; cpu < 8 * sizeof slot.cpus; ++cpu) {
    if (!has(cpu)) continue;
    ranges += (ranges.empty() ? "" : ",") + std::to_string(cpu);
    if (!has(cpu + 1)) continue;
    while (has(cpu + 1)) ++cpu;
    ranges += "-" + std::to_string(cpu);
  }
  return std::to_string(slot.rank) + "=" + ranges;
}

void append_bindings(std::vector<std::string>& words) {
  const Deadline deadline = Deadline::in(kOtherTasksSeconds);
  for (std::uint32_t task = 0; task < slot_count; ++task) {
    while (!slots[task].filled && !deadline.passed()) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    if (slots[task].filled) words.push_back(binding_word(slots[task]));
  }
}

bool is_batch(spank_t spank) {
  return step_item<std::uint32_t>(spank, S_JOB_STEPID) == SLURM_BATCH_SCRIPT;
}

// Under --export=NONE, Slurm 22.05 does not call the option's callback in the batch step.
std::string batch_option(const Variables& environment) {
  return given_option() ? given_option()->text : value_of(environment, kJobOptionVariable);
}

// It gets none of the application's streams. srun tells the user if a node has not reported.
// True if it says that the node is to be watched.
bool run_recorder(const Command& command, int errors = -1) {
  Pipe done;
  Child recorder(command, ChildSetup{-1, done.write_end.get(), errors});
  done.write_end.close();
  // It names each signal that it gets, because proctrack/linuxproc sends none to this process.
  const Deadline deadline = Deadline::in(kNodeSeconds);
  bool is_to_be_watched = false;
  for (char number = 0; await_readable(done.read_end.get(), deadline) &&
                        ::read(done.read_end.get(), &number, 1) == 1;) {
    is_to_be_watched = is_to_be_watched || number == kAnswerWatch;
    HeldSignals::hold(number);
  }
  return is_to_be_watched;
}

void record_node(spank_t spank, Command command) {
  const HeldSignals held(true);
  Command watcher{command_words("watch-node"), command.environment};
  for (const std::string& word : whereabouts_words(spank, command.environment)) {
    command.arguments.push_back(word);
    watcher.arguments.push_back(word);
  }
  append_bindings(command.arguments);
  if (command.environment.erase(kTaskPrologVariable) == 0) {
    command.arguments.emplace_back("--may-stay");
    if (run_recorder(command, observers_descriptor())) start_node_watcher(watcher);
    return;
  }

  // The tools need memory and CPU, which are free only now.
  Command tools = command;
  tools.arguments.emplace_back("--tools-only");
  if (run_recorder(tools)) start_node_watcher(watcher);
  hand_over_node_watcher();
  after_exec(command.environment, [&](Variables applications) {
    limit_own_life(2 * kNodeSeconds);
    run_recorder({command.arguments, std::move(applications)});
  });
}

}  // namespace

void prepare_node(spank_t spank) {
  if (is_batch(spank) && (given_option() || job_has_variable(spank, kJobOptionVariable))) {
    prepare_batch_watcher();
  }
  if (!is_watched(spank)) return;
  prepare_observer();
  const auto tasks = step_item<std::uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT);
  prepare_node_watcher(tasks);
  void* const memory = ::mmap(nullptr, tasks * sizeof(TaskSlot), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;
  slots = static_cast<TaskSlot*>(memory);
  slot_count = tasks;
}

void exit_if_withheld(spank_t spank) {
  std::array<char, 4> status{};
  if (spank_getenv(spank, kWithheldVariable, status.data(), status.size()) != ESPANK_SUCCESS)
    return;
  // srun prints a line for each node on which a task fails.
  const bool is_first = step_item<std::uint32_t>(spank, S_TASK_GLOBAL_ID) == 0;
  ::_exit(is_first ? std::atoi(status.data()) : 0);
}

void record_task(spank_t spank) {
  const bool batch = is_batch(spank);
  if ((!batch && !is_watched(spank)) || !is_wholly_the_user(spank)) return;
  note_scripts_work_dir(spank);
  Command command{command_words(batch ? "watch-batch" : "record-node"),
                  variables_from(step_item<char**>(spank, S_JOB_ENV))};
  for (const char* name : {kStepFolderVariable, kReportsVariable, kTaskPrologVariable}) {
    spank_unsetenv(spank, name);
  }

  const auto task = step_item<int>(spank, S_TASK_ID);
  if (static_cast<std::uint32_t>(task) < slot_count) {
    TaskSlot& slot = slots[task];
    spank_get_item(spank, S_TASK_GLOBAL_ID, &slot.rank);
    ::sched_getaffinity(0, sizeof slot.cpus, slot.cpus.data());
    slot.filled = true;
  }
  if (task != 0) return leave_observer_to_first_task();

  const auto megabytes = step_item<std::uint64_t>(spank, S_STEP_ALLOC_MEM);
  if (megabytes < INT_MAX) command.arguments.push_back("--megabytes=" + std::to_string(megabytes));
  if (batch) {
    const std::string option = batch_option(command.environment);
    if (option.empty() || parse_request(option).mode == Mode::Off) return;
    command.arguments.push_back("--option=" + option);
    command.arguments.push_back("--file=" + program_of(spank));
    const HeldSignals held(false);
    return start_batch_watcher(std::move(command), Deadline::in(kNodeSeconds));
  }
  record_node(spank, std::move(command));
}

void end_task(spank_t spank) {
  tell_node_watcher(spank);
  if (step_item<int>(spank, S_TASK_ID) == 0) await_observer();
  end_batch_watcher(spank);
}

}  // namespace fabric_diag

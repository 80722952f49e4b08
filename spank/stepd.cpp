// In slurmstepd. Root only maps some anonymous memory. Everything that involves the job's
// environment, files or programs happens in task_init, which runs wholly as the user.

#include <sched.h>
#include <slurm/slurm.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <thread>

#include "model/handover.hpp"
#include "spank/plugin.hpp"
#include "support/child.hpp"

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

bool is_batch_step(spank_t spank) {
  std::uint32_t step = 0;
  spank_get_item(spank, S_JOB_STEPID, &step);
  return step == SLURM_BATCH_SCRIPT;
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

// Under --export=NONE, Slurm 22.05 does not call the option's callback in the batch step.
std::string batch_option(const Variables& environment) {
  return given_option() ? given_option()->text : value_of(environment, kJobOptionVariable);
}

}  // namespace

void prepare_node(spank_t spank) {
  if (!job_has_variable(spank, kStepFolderVariable)) return;
  std::uint32_t tasks = 0;
  spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &tasks);
  void* const memory = ::mmap(nullptr, tasks * sizeof(TaskSlot), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;
  slots = static_cast<TaskSlot*>(memory);
  slot_count = tasks;
}

void record_task(spank_t spank) {
  const bool batch = is_batch_step(spank);
  if (!batch && !job_has_variable(spank, kStepFolderVariable)) return;
  char** job_environment = nullptr;
  spank_get_item(spank, S_JOB_ENV, &job_environment);
  Command command{command_words("record-node"), variables_from(job_environment)};
  spank_unsetenv(spank, kStepFolderVariable);

  int task = 0;
  spank_get_item(spank, S_TASK_ID, &task);
  if (static_cast<std::uint32_t>(task) < slot_count) {
    TaskSlot& slot = slots[task];
    spank_get_item(spank, S_TASK_GLOBAL_ID, &slot.rank);
    ::sched_getaffinity(0, sizeof slot.cpus, slot.cpus.data());
    slot.filled = true;
  }
  if (task != 0) return;

  if (batch) {
    const std::string option = batch_option(command.environment);
    if (option.empty() || parse_request(option).mode == Mode::Off) return;
    command.arguments.push_back("--batch=" + option);
  } else {
    command.arguments.push_back("--step-folder=" + command.environment[kStepFolderVariable]);
    append_bindings(command.arguments);
  }
  // It gets none of the application's streams. srun tells the user if a node has not reported.
  Child(command, ChildSetup{}).wait(Deadline::in(kNodeSeconds));
}

}  // namespace fabric_diag

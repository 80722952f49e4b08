#include "collect/running/tasks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "collect/mpi_install.hpp"
#include "collect/running/usage.hpp"
#include "model/handover.hpp"
#include "support/processes.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// clang-format off
constexpr std::array kLowerLibraries = {
    "libucp.so*", "libuct*", "libucs.so*", "libucc.so*", "libfabric.so*", "libpmi*", "libpsm*",
    "libibverbs.so*", "librdmacm.so*", "libcxi.so*", "libhcoll.so*", "libnccl*", "librccl*",
    "mca_pml_*", "mca_btl_*", "mca_mtl_*"};
constexpr std::array kIdentityVariables = {
    "SLURM_JOB_ID", "SLURMD_NODENAME", "SLURM_STEP_ID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS",
    "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
    kOwnStepVariable};
// clang-format on

// Slurm's ids for the extern and interactive steps are above this.
constexpr std::uint64_t kLastOrdinaryStep = 0xffff'fff0;

std::optional<int> number_in(const UserProcess& process, const char* name) {
  const auto number = parse_unsigned(value_of(process.environment, name));
  return number && *number < kLastOrdinaryStep ? std::optional(static_cast<int>(*number))
                                               : std::nullopt;
}

std::optional<RunningTask> as_mpirun_rank(const UserProcess& process) {
  const bool hydra = process.environment.count("MPI_LOCALRANKID") != 0;
  const auto rank = number_in(process, hydra ? "PMI_RANK" : "OMPI_COMM_WORLD_RANK");
  if (!rank) return std::nullopt;
  const auto size = number_in(process, hydra ? "PMI_SIZE" : "OMPI_COMM_WORLD_SIZE");
  return RunningTask{kMpirunStep, *rank, size.value_or(0), {}, {}};
}

RunningTask as_slurm_task(const UserProcess& process) {
  const auto step = number_in(process, "SLURM_STEP_ID");
  if (!step) return {kBatchStep, 0, 0, {}, {}};
  return {std::to_string(*step),
          number_in(process, "SLURM_PROCID").value_or(0),
          number_in(process, "SLURM_STEP_NUM_TASKS").value_or(0),
          {},
          {}};
}

class ProcessTree {
 public:
  explicit ProcessTree(const std::vector<UserProcess>& processes) {
    for (const UserProcess& process : processes) by_pid_[process.pid] = &process;
  }

  // From the user's topmost process down to this one.
  std::vector<const UserProcess*> lineage(const UserProcess& process) const {
    std::vector<const UserProcess*> line;
    for (const UserProcess* one = &process; one != nullptr && line.size() <= by_pid_.size();
         one = parent(*one)) {
      line.insert(line.begin(), one);
    }
    return line;
  }

  // A fork has its parent's libraries too, and a preloaded MPI is in every wrapper.
  const UserProcess& rank_among(const std::vector<pid_t>& family) const {
    const auto merit = [&](pid_t pid) {
      const UserProcess& one = *by_pid_.at(pid);
      const UserProcess* above = parent(one);
      const bool forked =
          above != nullptr && above->program == one.program && has_mpi_loaded(*above);
      const bool mpi = has_mpi_loaded(one) && !forked;
      return std::tuple(mpi, mpi ? 0 : lineage(one).size(), one.cpu_seconds);
    };
    return *by_pid_.at(*std::max_element(family.begin(), family.end(),
                                         [&](pid_t a, pid_t b) { return merit(a) < merit(b); }));
  }

 private:
  const UserProcess* parent(const UserProcess& process) const {
    const auto found = by_pid_.find(process.parent);
    return found == by_pid_.end() ? nullptr : found->second;
  }

  std::map<pid_t, const UserProcess*> by_pid_;
};

}  // namespace

std::vector<Path> communication_libraries(std::string_view maps) {
  constexpr std::string_view kDeleted = " (deleted)";
  std::set<Path> found;
  std::string_view last_name;
  for (std::string_view line : split_lines(maps)) {
    const std::size_t slash = line.find('/');
    if (slash == std::string_view::npos) continue;
    if (ends_with(line, kDeleted)) line.remove_suffix(kDeleted.size());
    const std::string_view name = line.substr(line.rfind('/') + 1);
    if (name == std::exchange(last_name, name)) continue;
    if (is_mpi_library_name(name) || name_matches_any(name, kLowerLibraries)) {
      found.emplace(line.substr(slash));
    }
  }
  return {found.begin(), found.end()};
}

bool has_mpi_loaded(const UserProcess& process) {
  return std::any_of(process.libraries.begin(), process.libraries.end(), [](const Path& path) {
    return is_mpi_library_name(path.filename().native());
  });
}

std::optional<UserProcess> user_process(pid_t pid, Kept kept) {
  if (owner_of(pid) != ::getuid()) return std::nullopt;
  UserProcess process;
  process.program = process_link(pid, "exe");
  if (process.program.empty()) return std::nullopt;
  process.pid = pid;
  process.parent = parent_of(pid);
  process.environment = environment_of(pid);
  process.libraries =
      communication_libraries(try_read_file(fmt::format("/proc/{}/maps", pid)).value_or(""));
  process.cpu_seconds = cpu_seconds_of(pid);
  if (kept == Kept::Everything) return process;
  Variables identity;
  for (const char* name : kIdentityVariables) identity.insert(process.environment.extract(name));
  process.environment = std::move(identity);
  const auto is_lower = [](const Path& path) {
    return !is_mpi_library_name(path.filename().native());
  };
  std::vector<Path>& libraries = process.libraries;
  libraries.erase(std::remove_if(libraries.begin(), libraries.end(), is_lower), libraries.end());
  return process;
}

std::vector<UserProcess> list_user_processes(Kept kept) {
  std::vector<UserProcess> processes;
  for (const pid_t pid : process_ids_in("/proc")) {
    if (auto process = user_process(pid, kept)) processes.push_back(std::move(*process));
  }
  return processes;
}

bool is_part_of(const UserProcess& process, const StepOnNode& step) {
  return is_one_of(value_of(process.environment, "SLURM_JOB_ID"), step.job_ids) &&
         (step.step == kMpirunStep ? as_mpirun_rank(process).has_value()
                                   : as_slurm_task(process).step == step.step);
}

std::vector<RunningTask> tasks_of(const StepOnNode& step, Kept kept) {
  std::vector<RunningTask> tasks = tasks_among(list_user_processes(kept), step.job_ids, step.node);
  const auto is_foreign = [&](const RunningTask& task) {
    if (step.is_outside_steps && as_slurm_task(task.process).step != kBatchStep) return true;
    // A task may itself be an mpirun.
    return task.step != step.step &&
           (task.step != kMpirunStep ||
            value_of(task.process.environment, "SLURM_STEP_ID") != step.step);
  };
  tasks.erase(std::remove_if(tasks.begin(), tasks.end(), is_foreign), tasks.end());
  return tasks;
}

std::vector<RunningTask> tasks_among(const std::vector<UserProcess>& processes,
                                     const std::vector<std::string>& job_ids,
                                     const std::string& node) {
  const ProcessTree tree(processes);
  std::map<pid_t, RunningTask> by_head;
  std::set<pid_t> launchers;
  for (const UserProcess& process : processes) {
    const auto line = tree.lineage(process);
    // What Slurm started has true variables. A wrapper may clear them, and Hydra gives every rank
    // those of its own node.
    const auto top = std::find_if(line.begin(), line.end(), [&](const UserProcess* one) {
      return is_one_of(value_of(one->environment, "SLURM_JOB_ID"), job_ids) &&
             one->environment.count("SLURMD_NODENAME") != 0;
    });
    if (top == line.end() || value_of((*top)->environment, "SLURMD_NODENAME") != node) continue;
    if (process.environment.count(kOwnStepVariable) != 0) continue;
    const auto rank = std::find_if(
        top, line.end(), [](const UserProcess* one) { return as_mpirun_rank(*one).has_value(); });
    const bool by_mpirun = rank != line.end();
    if (by_mpirun && rank != top) launchers.insert((*top)->pid);
    const UserProcess& head = by_mpirun ? **rank : **top;
    by_head.try_emplace(head.pid, as_mpirun_rank(head).value_or(as_slurm_task(head)))
        .first->second.family.push_back(process.pid);
  }

  // What a rank has left running in the background has no parent any more, but is still its own.
  std::map<std::pair<std::string, int>, RunningTask> by_rank;
  for (const auto& [head, task] : by_head) {
    if (launchers.count(head) != 0) continue;
    const auto [place, is_new] = by_rank.try_emplace({task.step, task.rank}, task);
    std::vector<pid_t>& family = place->second.family;
    if (!is_new) family.insert(family.end(), task.family.begin(), task.family.end());
  }
  std::vector<RunningTask> tasks;
  for (auto& [key, task] : by_rank) {
    task.process = tree.rank_among(task.family);
    tasks.push_back(std::move(task));
  }
  return tasks;
}

}  // namespace fabric_diag

#include "step/nccl_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "collect/nccl_command.hpp"
#include "collect/nccl_stack.hpp"
#include "slurm/commands.hpp"
#include "step/memory_needs.hpp"

namespace fabric_diag {
namespace {

std::optional<NcclCommand> command_in_container(const StepCommand& command,
                                                const std::string& program) {
  if (program.empty()) return std::nullopt;
  const Lines words(std::find(command.words.begin(), command.words.end(), program),
                    command.words.end());
  // Without a PATH, names stay as they are for the container's own to resolve.
  return find_nccl_command(words, {{"PATH", "/dev/null"}}, command.work_dir)
      .value_or(NcclCommand{program, {}});
}

std::string obstacle_to_nccl(const ProbePlan& plan, const StepInfo& step, const NcclStack& nccl) {
  if (plan.srun.empty()) return "there is no srun on PATH";
  if (!step.request.tests.gpu) return "the job has no MPI, and tests= leaves its GPUs out";
  if (plan.tasks < 2) return "one node has no network to time; its settings are judged";
  if (nccl.library.path.empty()) {
    return fmt::format("the job's {} was not found as a shared library", name_of(nccl.family));
  }
  return lack_of_memory(plan);
}

}  // namespace

std::optional<NcclStack> look_for_nccl(StepInfo& step, const StepCommand& command,
                                       const std::optional<JobContainer>& container) {
  if (srun_option(command.srun_options, "--gres", "--gres") == "none") return std::nullopt;
  try {
    if (container) {
      step.nccl = command_in_container(command, container->program);
      return std::nullopt;
    }
    Lines words = command.words;
    if (!words.empty() && starts_with(step.program, "/")) words.front() = step.program;
    const auto found =
        find_nccl_command(words, command.environment, std::filesystem::absolute(command.work_dir));
    auto nccl = found ? find_nccl(found->path, command.environment) : std::nullopt;
    if (nccl) step.nccl = found;
    return nccl;
  } catch (const std::exception&) {
    return std::nullopt;  // the snapshots say that its libraries cannot be listed
  }
}

void turn_to_nccl(ProbePlan& plan, StepInfo& step, const NcclStack& nccl) {
  plan.nccl = nccl;
  if (step.nccl) {
    plan.nccl_command = step.nccl->path;
    plan.rank_settings = step.nccl->settings;
  }
  plan.mpi = {};
  plan.build = {};
  plan.prebuilt = true;
  plan.methods = {{"none", "", true}};
  plan.tries_own_launcher = false;
  plan.calls.clear();
  plan.tests = {false, false, step.request.tests.gpu};
  // Two ranks cannot share a GPU, so the first node gets no second one.
  plan.tasks =
      std::min(plan.tasks, step.request.ranks_per_node * static_cast<int>(plan.nodes.size()));
  plan.obstacle = obstacle_to_nccl(plan, step, nccl);
  step.mpi_types_offered.clear();
  step.compile_command.clear();
  step.launch_command = launch_line(plan);
}

}  // namespace fabric_diag

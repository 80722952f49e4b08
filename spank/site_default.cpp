// The plugin reads no YAML, so it asks the command, but only at a site that has defaults.

#include <slurm/slurm.h>

#include <stdexcept>

#include "spank/plugin.hpp"
#include "spank/watcher.hpp"

namespace fabric_diag {

std::optional<Option> site_default(spank_t spank, const Variables& users_environment) {
  constexpr double kPolicySeconds = 5;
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
    const auto text = Watcher(command, -1).await_answer(Deadline::in(kPolicySeconds));
    if (!text) throw std::runtime_error(kTooLate);
    const Request request = parse_request(*text);
    if (request.mode != Mode::Off) return Option{*text, request};
  } catch (const std::exception& error) {
    // This user asked for nothing, and is not told of the site's mistake. `doctor` shows it.
    slurm_debug("fabric-diag: no site default: %s", error.what());
  }
  return std::nullopt;
}

}  // namespace fabric_diag

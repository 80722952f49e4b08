#include "measure/nccl/hang.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/culprits.hpp"
#include "diagnose/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Loading or compiling the library's kernels can take a minute. Peers are awaited outside the
// driver.
bool is_in_gpu_driver(const Member& member) {
  const std::string frames = join(member.stack.value_or(Lines()), "\n");
  return contains(frames, "/libcuda.so") || contains(frames, "/libnvidia-") ||
         contains(frames, "/libamdhip64") || contains(frames, "/libamd_comgr");
}

}  // namespace

bool starts_nccl(Agents& agents) { return node_with_nccl(agents.snapshots()) != nullptr; }

void explain_nccl_hang(Agents& agents, ProbeRun& run) {
  const double least_seconds = 6 + 0.05 * static_cast<double>(run.ranks.size());
  std::size_t ready = 0;
  double last_ready_at = agents.last_arrival_at();
  for (const Member& member : agents.members()) {
    ready += member.ready_at ? 1 : 0;
    last_ready_at = std::max(last_ready_at, member.ready_at.value_or(0));
  }
  const bool all_joined = ready == run.ranks.size();
  for (RankRecord& rank : run.ranks) {
    const Member& member = agents.members()[rank.task];
    // Inside the library, where a rank stands says nothing. Only one that is frozen stands out.
    rank.waiting_for_peers = all_joined ? member.stack.has_value() : member.ready_at.has_value();
    if (*rank.waiting_for_peers) rank.stuck_in.clear();
  }
  const auto loads = [](const RankRecord& rank) { return rank.phase == Phase::Launch; };
  const RankRecords loading = ranks_where(ranks_of(run), loads);
  // Where the first GPUs took long, the rest may too.
  const double waited = monotonic_seconds() - last_ready_at;
  const bool is_long =
      waited > std::max(least_seconds, 2 * (last_ready_at - agents.last_arrival_at()));
  const std::size_t in_driver =
      std::count_if(agents.members().begin(), agents.members().end(), is_in_gpu_driver);
  const bool most_load_kernels = all_joined && 2 * in_driver > ready;
  if (ready > 0 && loading.empty() && is_long && !most_load_kernels) {
    if (all_joined && agents.snapshots().size() > 1) {
      agents.test_reach({});
      agents.await_reach(agents.deadline());
    }
    return;
  }
  run.outcome = ProbeOutcome::NotRun;
  run.problem =
      loading.empty()
          ? fmt::format("the budget allowed only {:.0f} s for the GPUs to start, and they had not",
                        run.startup_seconds)
          : fmt::format("after {:.0f} s the job's libraries were still being loaded on {}",
                        run.startup_seconds, host_text(hosts_of(loading)));
}

}  // namespace fabric_diag

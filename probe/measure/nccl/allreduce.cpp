#include "measure/nccl/allreduce.hpp"

#include <algorithm>

namespace fabric_diag {
namespace {

// The first call connects the rings and trees.
constexpr double kAllreducePatienceSeconds = 10;
constexpr double kAllreduceSeconds = 0.02;

// The ranks take no more than their buffers hold.
std::uint64_t allreduce_bytes(float slowest_MBps) {
  constexpr std::uint64_t kStep = 256 << 10;
  return kStep * (1 + static_cast<std::uint64_t>(1e6 * slowest_MBps * kAllreduceSeconds) / kStep);
}

}  // namespace

void time_allreduce(Agents& agents, Deadline deadline, ProbeRun& run) {
  const std::vector<Member>& members = agents.members();
  if (!run.timings.all_pairs_pass()) return;
  agents.order_allreduce(allreduce_bytes(run.timings.slowest_MBps()));
  const Deadline patience = Deadline::in(kAllreducePatienceSeconds);
  const auto has_answered = [](const Member& member) { return member.allreduce.has_value(); };
  const bool answered =
      agents.wait_until([&] { return std::all_of(members.begin(), members.end(), has_answered); },
                        deadline.or_in(patience.seconds_left()));
  NcclAllreduce result;
  if (!answered) result.status = AllreduceStatus::Unfinished;
  if (!answered && !patience.passed()) {
    run.problem = agents.usable() ? "the budget ran out in its allreduce" : "its step ended early";
    return;
  }
  for (const Member& member : members) {
    if (!member.allreduce) continue;
    const Reading& reading = *member.allreduce;
    if (reading.progress != Progress::Complete) result.status = AllreduceStatus::Unfinished;
    if (reading.corrupt) result.status = AllreduceStatus::WrongSum;
    result.bytes = static_cast<std::uint64_t>(reading.received_bytes());
    result.latency_us = std::max(result.latency_us, static_cast<float>(reading.latency_us));
    result.bus_bandwidth_MBps =
        least_measured(result.bus_bandwidth_MBps, static_cast<float>(reading.bandwidth_MBps));
  }
  run.allreduce = result;
}

}  // namespace fabric_diag

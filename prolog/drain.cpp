// Many nodes may find the same fault at once, and Slurm has no "drain unless". They take turns
// through a lock beside the suspect list. Where that lock is not shared, or not to be had, each
// still counts again after its own drain and withdraws if there are too many. The last of those
// that stay has then seen all the others, so the cap holds either way.

#include "prolog/drain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <thread>

#include "prolog/check_output.hpp"
#include "prolog/trust.hpp"
#include "report/printable.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kLongestReasonBytes = 200;
constexpr int kDrainAttempts = 4;
// One attempt runs at most this many of Slurm's commands, each within the watchdog's time.
constexpr int kCommandsPerAttempt = 4;

// The watchdog must not strike between a drain and its recount.
double attempt_seconds(const PrologConfig& config) {
  return (kCommandsPerAttempt + 1) * config.watchdog_seconds;
}

std::size_t held_in(const NodeStates& states) {
  return std::count_if(states.begin(), states.end(),
                       [](const auto& node) { return node.second.drained_by_us(); });
}

// Empty if the node may be drained.
std::optional<DrainResult> settled_by(const NodeStates& states, const std::string& node,
                                      const PrologConfig& config) {
  const auto own = states.find(node);
  if (own == states.end())
    return DrainResult{false, "not drained: it is in none of Slurm's partitions"};
  if (own->second.drained()) {
    return DrainResult{true, "it was already drained: " + own->second.reason};
  }
  if (!own->second.reason.empty()) {
    return DrainResult{false, "not drained: that would replace the reason " + own->second.reason};
  }
  const std::size_t cap = drain_cap(config, states.size());
  if (held_in(states) < cap) return std::nullopt;
  return DrainResult{false,
                     fmt::format("not drained: the cap of {} is reached", counted(cap, "node"))};
}

bool drain_and_keep(const Cluster& cluster, const std::string& node, const std::string& reason,
                    const PrologConfig& config) {
  try {
    cluster.drain(node, reason);
    const NodeStates states = cluster.node_states();
    if (held_in(states) <= drain_cap(config, states.size())) return true;
  } catch (const std::exception&) {
    // The drain may have arrived, and nothing says that it is within the cap.
    cluster.undrain(node);
    throw;
  }
  cluster.undrain(node);
  return false;
}

}  // namespace

std::size_t drain_cap(const PrologConfig& config, std::size_t cluster_nodes) {
  if (config.max_drained) return *config.max_drained;
  const double share =
      std::min(config.max_drained_percent, 100.0) * static_cast<double>(cluster_nodes) / 100;
  return std::max<std::size_t>(1, static_cast<std::size_t>(share));
}

std::string drain_reason(const Finding& finding) {
  std::string reason = fmt::format("{} {}", kReasonMark, finding_line(finding));
  // scontrol strips them from the ends.
  std::replace(reason.begin(), reason.end(), '"', '\'');
  return clipped(reason, kLongestReasonBytes);
}

DrainResult drain_from_hook(const std::string& node, const std::string& reason,
                            const PrologConfig& config, const Leash& leash) {
  leash.allow(attempt_seconds(config));
  const Cluster cluster = Cluster::from_hook(config);
  if (cluster.is_being_verified(node)) return {false, "not drained: `verify` is testing it"};
  return drain_within_cap(cluster, node, reason, config,
                          [&](double seconds) { leash.allow(seconds); });
}

DrainResult drain_within_cap(const Cluster& cluster, const std::string& node,
                             const std::string& reason, const PrologConfig& config,
                             const std::function<void(double)>& allow) {
  if (const auto settled = settled_by(cluster.node_states(), node, config)) return *settled;

  allow(2 * config.watchdog_seconds);
  const Descriptor turn =
      config.suspects_file.empty()
          ? Descriptor()
          : lock_beside(config.suspects_file, ".drain-lock", Deadline::in(config.watchdog_seconds));
  std::random_device chance;
  for (int attempt = 1; attempt <= kDrainAttempts; ++attempt) {
    allow(attempt_seconds(config));
    if (const auto settled = settled_by(cluster.node_states(), node, config)) return *settled;
    if (drain_and_keep(cluster, node, reason, config)) return {true, "drained: " + reason};
    std::this_thread::sleep_for(std::chrono::milliseconds(chance() % (200 * attempt)));
  }
  return {false, "not drained: too many other nodes are asking at the same moment"};
}

}  // namespace fabric_diag

#include "diagnose/timings/peerless.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "diagnose/timings/kinds.hpp"
#include "diagnose/wording.hpp"

namespace fabric_diag {
namespace {

Finding peerless_note(Lines nodes, std::string summary, std::string evidence, std::string advice) {
  Finding note = make_note(FindingId::NothingToCompare, std::move(summary), {std::move(evidence)},
                           std::move(advice));
  note.nodes = std::move(nodes);
  return note;
}

// The node that is in all of the group's pairs, and has no other node nearer than that.
const Endpoint* lone_end(const TimingTable& table, const PeerGroup& group) {
  const std::optional<std::uint32_t> common = common_end(table, group);
  if (!common) return nullptr;
  const Endpoint& end = table.endpoints[*common];
  const PairTiming& pair = table.pairs[group.pairs.front()];
  const std::size_t shared = shared_switches(table.endpoints[pair.src], table.endpoints[pair.dst]);
  const auto is_nearer = [&](const Endpoint& other) {
    return other.host != end.host && shared_switches(end, other) > shared;
  };
  return std::any_of(table.endpoints.begin(), table.endpoints.end(), is_nearer) ? nullptr : &end;
}

// The best of the groups of the same hardware that have fewer switches on their way.
const PeerGroup* nearer_rival(const Comparison& comparison, const PeerGroup& group) {
  const TimingTable& table = comparison.table();
  const auto hardware_at_ends = [&](const PeerGroup& one) {
    const PairTiming& pair = table.pairs[one.pairs.front()];
    return std::pair(hardware_in(table.endpoints[pair.src].kind),
                     hardware_in(table.endpoints[pair.dst].kind));
  };
  const PeerGroup* best = nullptr;
  for (const PeerGroup& other : comparison.groups()) {
    if (other.hops > 0 && other.hops < group.hops &&
        hardware_at_ends(other) == hardware_at_ends(group) &&
        (best == nullptr || other.bandwidth_MBps > best->bandwidth_MBps)) {
      best = &other;
    }
  }
  return best;
}

// "" unless it is far behind.
std::string shortfall_of(const PeerGroup& group, const PeerGroup& rival, double floor_MBps) {
  constexpr double kLeastShare = 0.75;
  constexpr double kMostLatencyFactor = 6;
  const bool suits_site = floor_MBps > 0 && group.best_MBps >= floor_MBps;
  if (!suits_site && group.best_MBps > 0 && group.best_MBps < kLeastShare * rival.bandwidth_MBps) {
    return fmt::format("at best {} MB/s; nearer pairs: {} MB/s", readable_number(group.best_MBps),
                       readable_number(rival.bandwidth_MBps));
  }
  if (rival.latency_us <= 0 || group.latency_us <= kMostLatencyFactor * rival.latency_us) return "";
  return fmt::format("{} us; nearer pairs: {} us", readable_number(group.latency_us),
                     readable_number(rival.latency_us));
}

}  // namespace

bool note_lone_nodes(const Comparison& comparison, Findings& findings) {
  for (const PeerGroup& group : comparison.groups()) {
    if (!group.way.is_plain() || !group.comparable || group.standard != Standard::Peers) continue;
    const Endpoint* const end = lone_end(comparison.table(), group);
    const PeerGroup* const rival = end != nullptr ? nearer_rival(comparison, group) : nullptr;
    if (rival == nullptr) continue;
    const std::string shortfall = shortfall_of(group, *rival, comparison.floor_MBps());
    if (shortfall.empty()) continue;
    findings.push_back(peerless_note(
        {end->host},
        fmt::format("{} is slow, or the way to it: no other node is as far from the rest",
                    end->host),
        shortfall,
        "probe it with two more nodes under its own switch, or leave it out of the job"));
    return true;
  }
  return false;
}

bool note_rare_kinds(const Comparison& comparison, Findings& findings) {
  const TimingTable& table = comparison.table();
  std::set<std::string> nodes;
  const PeerGroup* slowest = nullptr;
  bool is_like_hardware = false;
  for (const PeerGroup& group : comparison.groups()) {
    if (group.doubt != Doubt::RareKind) continue;
    if (slowest == nullptr || group.bandwidth_MBps < slowest->bandwidth_MBps) slowest = &group;
    for (const std::uint32_t index : group.pairs) {
      const PairTiming& pair = table.pairs[index];
      const bool is_sender = comparison.nodes_like(pair.src) <= comparison.nodes_like(pair.dst);
      const Endpoint& src = table.endpoints[pair.src];
      const Endpoint& dst = table.endpoints[pair.dst];
      nodes.insert(is_sender ? src.host : dst.host);
      is_like_hardware = is_like_hardware ||
                         (src.kind != dst.kind && hardware_in(src.kind) == hardware_in(dst.kind));
    }
  }
  if (slowest == nullptr) return false;
  const Lines names(nodes.begin(), nodes.end());
  findings.push_back(peerless_note(
      names,
      fmt::format("{} may be why traffic is slower on {}",
                  is_like_hardware ? "which CPUs or GPUs the job got" : "other hardware",
                  host_text(names)),
      fmt::format("{} MB/s against {} MB/s, with too few nodes of that kind to compare with",
                  readable_number(slowest->bandwidth_MBps), readable_number(slowest->rivals_MBps)),
      is_like_hardware ? "probe again with whole nodes: --exclusive"
                       : "probe three nodes of that kind, or set expect.bandwidth_MBps"));
  return is_like_hardware;
}

}  // namespace fabric_diag

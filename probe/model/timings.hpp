// Pair timings, from the probe or from a saved table. Compact: there may be millions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "model/fields.hpp"
#include "model/topology_unit.hpp"
#include "model/wiring.hpp"

namespace fabric_diag {

struct Endpoint {
  int rank = 0;
  std::string host;
  std::vector<std::string> switches;  // top switch first; empty when unknown
  // Equal for nodes that should run alike. After a '/' comes what sets this rank apart on its node.
  std::string kind;
  float link_Gbps = 0;  // of a sound node of this kind; 0 when unknown
  TopologyUnit unit{};
  FD_FIELDS(rank, host, switches, kind, link_Gbps, unit)
};

enum class PairStatus : std::uint8_t {
  Ok,
  Unreachable,  // no message arrived
  Stalled,      // small messages passed and large ones did not
  Corrupt,      // the payload arrived changed
};
FD_NAMES(PairStatus, "ok", "unreachable", "stalled", "corrupt")

// One direction of one pair: the best of its measurements. Zero means not measured.
struct PairTiming {
  std::uint32_t src = 0;  // index into TimingTable::endpoints
  std::uint32_t dst = 0;
  float latency_us = 0;  // half a round trip
  float bandwidth_MBps = 0;
  PairStatus status = PairStatus::Ok;
  std::uint8_t retests = 0;  // measurements made free of the probe's other traffic
  float worst_retest_MBps = 0;
  // With a map: how many more of the probe's pairs were on one of its cables, at the least.
  std::uint8_t sharers = 0;
  FD_FIELDS(src, dst, latency_us, bandwidth_MBps, status, retests, worst_retest_MBps, sharers)
};

inline float least_measured(float one, float other) {
  return one > 0 && other > 0 ? std::min(one, other) : std::max(one, other);
}

// A link that comes and goes every two seconds shows in this long.
inline constexpr double kSteadySeconds = 2;
// For a node that was blamed before.
inline constexpr double kSecondsToClearOldSuspect = 3 * kSteadySeconds;
// Less may be a hiccup of any healthy node.
inline constexpr double kTellingStallSeconds = 0.1;

// Light traffic that a pair kept up, because it or one of its ends was suspected of stalling.
struct Heartbeat {
  std::uint32_t src = 0;  // the lower endpoint; it speaks for both directions
  std::uint32_t dst = 0;
  float first_stall_seconds = 0;  // the one in a measurement that raised the suspicion
  float wanted_seconds = 0;       // without a stall, to drop the suspicion
  float seconds = 0;
  std::uint32_t stalls = 0;
  float stalled_seconds = 0;
  float longest_seconds = 0;
  std::uint32_t resends = 0;  // TCP segments
  FD_FIELDS(src, dst, first_stall_seconds, wanted_seconds, seconds, stalls, stalled_seconds,
            longest_seconds, resends)

  bool is_stalling() const {
    return stalled_seconds >= std::max(kTellingStallSeconds, 0.05 * seconds);
  }
  float worst_stall_seconds() const { return std::max(first_stall_seconds, longest_seconds); }
};

// Those of 2,000 nodes. Of more, the probe measures a sample, whatever its budget.
inline constexpr std::uint64_t kMostProbedPairs = 4'000'000;

struct TimingTable {
  std::vector<Endpoint> endpoints;
  std::vector<PairTiming> pairs;  // of different nodes; of ranks when there is only one node
  std::uint64_t pairs_total = 0;  // how many a complete table would have
  bool screened = false;          // a fast first pass made it, so only retested pairs are blamed
  std::vector<std::string>
      unread_columns;  // of a saved table: they hold numbers of unknown meaning
  std::vector<Heartbeat> heartbeats = {};
  Wiring wiring = {};
  FD_FIELDS(endpoints, pairs, pairs_total, screened, unread_columns, heartbeats, wiring)

  bool has_failed_pair() const {
    return std::any_of(pairs.begin(), pairs.end(),
                       [](const PairTiming& pair) { return pair.status != PairStatus::Ok; });
  }
  bool all_pairs_pass() const { return !pairs.empty() && !has_failed_pair(); }
  // 0 if none was measured.
  float slowest_MBps() const {
    float MBps = 0;
    for (const PairTiming& pair : pairs) MBps = least_measured(MBps, pair.bandwidth_MBps);
    return MBps;
  }
};

}  // namespace fabric_diag

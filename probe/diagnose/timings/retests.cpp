#include "diagnose/timings/retests.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/timings/cable_routes.hpp"
#include "diagnose/timings/suspects.hpp"

namespace fabric_diag {
namespace {

class RetestBatch {
 public:
  RetestBatch(const TimingTable& table, std::size_t width, const PairFilter& can_retest)
      : table_(table), width_(width), can_retest_(can_retest), routes_(table.wiring) {}

  void offer(std::uint32_t pair) {
    if (is_full() || !can_retest_(pair)) return;
    const Endpoint& src = table_.endpoints[table_.pairs[pair].src];
    const Endpoint& dst = table_.endpoints[table_.pairs[pair].dst];
    std::vector<std::string> needs{"node " + src.host, "node " + dst.host};
    routes_.along(table_.pairs[pair].src, table_.pairs[pair].dst,
                  [&](std::uint32_t lane) { needs.push_back("lane " + std::to_string(lane)); });
    for (const Endpoint* end : {&src, &dst}) {
      if (!routes_.empty()) break;
      for (std::size_t level = shared_switches(src, dst); level < end->switches.size(); ++level) {
        needs.push_back("uplink " + end->switches[level]);
      }
      if (end->switches.empty() && src.unit.unit_name != dst.unit.unit_name) {
        needs.push_back(unit_text(*end));
      }
    }
    if (std::any_of(needs.begin(), needs.end(), [&](auto& n) { return busy_.count(n) != 0; }))
      return;
    busy_.insert(needs.begin(), needs.end());
    pairs.push_back(pair);
  }

  bool is_full() const { return pairs.size() >= width_; }
  void close() { width_ = 0; }

  std::vector<std::uint32_t> pairs;

 private:
  const TimingTable& table_;
  std::size_t width_;
  const PairFilter& can_retest_;
  CableRoutes routes_;
  std::set<std::string> busy_;
};

// Each group's best-looking pairs are retested too: alone, they show what normal is.
void offer_controls(const Comparison& comparison, RetestBatch& batch) {
  constexpr std::size_t kControls = 2;
  const std::vector<PairTiming>& pairs = comparison.table().pairs;
  // A large torus has thousands of ways, whose controls would leave no time for the suspects.
  constexpr std::size_t kMostWays = 16;
  std::size_t ways = 0;
  for (const PeerGroup& group : comparison.groups()) {
    if (!group.way.is_plain() && ++ways > kMostWays) continue;
    const std::size_t done =
        std::count_if(group.pairs.begin(), group.pairs.end(), [&](std::uint32_t pair) {
          return pairs[pair].worst_retest_MBps > 0 &&
                 comparison.grade(pair, Symptom::LowBandwidth) < Grade::Poor;
        });
    if (done >= kControls) continue;
    std::vector<std::uint32_t> best(std::min(kControls, group.pairs.size()));
    std::partial_sort_copy(group.pairs.begin(), group.pairs.end(), best.begin(), best.end(),
                           [&](std::uint32_t a, std::uint32_t b) {
                             return pairs[a].bandwidth_MBps > pairs[b].bandwidth_MBps;
                           });
    for (const std::uint32_t pair : best) {
      if (pairs[pair].retests == 0 && pairs[pair].bandwidth_MBps > 0) batch.offer(pair);
    }
  }
}

// Those that are begun first. Then switches, nodes and pairs take turns, since the
// probe's own traffic on thin uplinks can make thousands of each suspect.
std::vector<Suspect> in_retest_order(std::vector<Suspect> suspects, const Comparison& comparison,
                                     RetestScope scope) {
  const auto retests_of = [&](const Suspect& suspect) {
    int most = 0;
    for (const std::uint32_t pair : suspect.pairs)
      most = std::max<int>(most, comparison.table().pairs[pair].retests);
    return most;
  };
  const bool takes_new_nodes = scope != RetestScope::Begun || has_few_nodes(suspects, comparison);
  const auto is_new_node = [&](const Suspect& suspect) {
    return takes_new_nodes && suspect.culprit == Culprit::Node && retests_of(suspect) == 0;
  };
  // A pair's next retest takes a batch to itself, which could have cleared a hundred nodes.
  const int begun_pairs_retests =
      std::any_of(suspects.begin(), suspects.end(), is_new_node) ? 2 : 1;
  std::multimap<std::size_t, Suspect*> by_turn;
  std::map<Culprit, std::size_t> turns;
  for (Suspect& suspect : suspects) {
    if (retests_of(suspect) >= (suspect.culprit == Culprit::Pair ? begun_pairs_retests : 1)) {
      by_turn.emplace(0, &suspect);
    } else if (scope != RetestScope::Begun || is_new_node(suspect)) {
      by_turn.emplace(++turns[suspect.culprit], &suspect);
    }
  }
  std::vector<Suspect> ordered;
  ordered.reserve(by_turn.size());
  for (const auto& [turn, suspect] : by_turn) ordered.push_back(std::move(*suspect));
  return ordered;
}

void offer_witnesses(const Comparison& comparison, Symptom symptom, const PairFilter& can_retest,
                     RetestScope scope, RetestBatch& batch) {
  const TimingTable& table = comparison.table();
  // More than one cable slows. Crowded uplinks make ten times as many, which no retests could
  // reach.
  constexpr std::size_t kMostNewPairs = 20'000;
  const auto retests_missing = [&](std::uint32_t pair) {
    return retests_to_confirm(symptom) - table.pairs[pair].retests;
  };
  // Such a pair gives way to another, or one busy or lost peer would hide a slow node.
  const auto cannot_finish = [&](std::uint32_t pair) {
    return retests_missing(pair) > 0 && !can_retest(pair);
  };
  for (Suspect& suspect :
       in_retest_order(find_suspects(comparison, symptom, kMostNewPairs), comparison, scope)) {
    if (batch.is_full()) return;
    if (suspect.alibi && can_retest(*suspect.alibi)) {
      batch.offer(*suspect.alibi);
      continue;
    }
    std::vector<std::uint32_t>& pairs = suspect.pairs;
    pairs.erase(std::remove_if(pairs.begin(), pairs.end(), cannot_finish), pairs.end());
    // A pair has no second witness, so one passing disturbance must not decide it.
    const int quiet_retests = pairs.size() == 1 && symptom == Symptom::LowBandwidth ? 2 : 1;
    for (const std::uint32_t pair : witnesses_of(suspect, table)) {
      const int missing = retests_missing(pair);
      // A pair that does not connect does so however busy the fabric is.
      const bool needs_quiet = missing <= quiet_retests && symptom != Symptom::NoContact;
      if (missing <= 0 || (needs_quiet && !batch.pairs.empty())) continue;
      batch.offer(pair);
      if (needs_quiet && !batch.pairs.empty()) return batch.close();
    }
    for (const std::uint32_t pair : suspect.leads) batch.offer(pair);
  }
}

// A short measurement of a slow pair can come out almost normal.
void offer_borderline(const Comparison& comparison, RetestBatch& batch) {
  constexpr double kBorderlineShare = 0.88;
  const TimingTable& table = comparison.table();
  std::vector<std::pair<double, std::uint32_t>> borderline;
  for (std::uint32_t pair = 0; pair < table.pairs.size(); ++pair) {
    if (table.pairs[pair].worst_retest_MBps > 0 ||
        comparison.grade(pair, Symptom::LowBandwidth) != Grade::Normal)
      continue;
    const double share = comparison.share_of_normal(pair, Symptom::LowBandwidth);
    if (share < kBorderlineShare) borderline.emplace_back(share, pair);
  }
  std::sort(borderline.begin(), borderline.end());
  for (const auto& [share, pair] : borderline) batch.offer(pair);
}

// A short stream can also read too high, as when a traffic shaper's burst was larger than usual.
void offer_too_fast(const Comparison& comparison, RetestBatch& batch) {
  constexpr double kHigh = 1.05;
  constexpr double kVeryHigh = 1.08;
  constexpr std::size_t kMostTooFast = 64;
  const std::vector<PairTiming>& pairs = comparison.table().pairs;
  std::vector<std::pair<double, std::uint32_t>> too_fast;
  for (const PeerGroup& group : comparison.groups()) {
    std::vector<float> retested;
    for (const std::uint32_t pair : group.pairs) {
      if (pairs[pair].worst_retest_MBps > 0 &&
          pairs[pair].bandwidth_MBps >= kPoorBandwidthShare * group.bandwidth_MBps) {
        retested.push_back(pairs[pair].bandwidth_MBps);
      }
    }
    if (retested.empty()) continue;
    // Of two the lower, since a retest can read too high as well.
    const double usual_MBps = quantile(retested, 0.45);
    for (const std::uint32_t pair : group.pairs) {
      if (pairs[pair].worst_retest_MBps == 0 && pairs[pair].bandwidth_MBps > kHigh * usual_MBps)
        too_fast.emplace_back(pairs[pair].bandwidth_MBps / usual_MBps, pair);
    }
  }
  // With more, it is the retests that were slow.
  const std::size_t most = std::min(kMostTooFast, kMostTooFast / 4 + pairs.size() / 20);
  std::sort(too_fast.rbegin(), too_fast.rend());
  if (too_fast.size() > most && too_fast[most].first > kVeryHigh) return;
  for (const auto& [share, pair] : too_fast) {
    if (too_fast.size() <= most || share > kVeryHigh) batch.offer(pair);
  }
}

}  // namespace

Retests next_retests(const Comparison& comparison, std::size_t width, const PairFilter& can_retest,
                     RetestScope scope) {
  const TimingTable& table = comparison.table();
  for (const Symptom symptom : {Symptom::NoContact, Symptom::LowBandwidth, Symptom::HighLatency}) {
    RetestBatch batch(table, symptom == Symptom::NoContact ? table.endpoints.size() : width,
                      can_retest);
    if (symptom == Symptom::LowBandwidth && scope != RetestScope::Begun)
      offer_controls(comparison, batch);
    offer_witnesses(comparison, symptom, can_retest, scope, batch);
    if (symptom == Symptom::LowBandwidth && scope == RetestScope::Borderline) {
      offer_borderline(comparison, batch);
    }
    if (symptom == Symptom::LowBandwidth && scope != RetestScope::Begun)
      offer_too_fast(comparison, batch);
    if (!batch.pairs.empty())
      return {symptom, batch.pairs, comparison.group_of(batch.pairs.front()).bandwidth_MBps};
  }
  return {};
}

}  // namespace fabric_diag

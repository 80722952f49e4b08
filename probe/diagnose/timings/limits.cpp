#include "diagnose/timings/limits.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace fabric_diag {
namespace {

constexpr double kMBpsPerGbps = 125;

// The deviations that the worst of `count` healthy values stays within, with a margin.
double deviations_of_worst(std::size_t count) {
  return std::sqrt(2 * std::log(static_cast<double>(count) + 1)) + 1.4;
}

// A limit must not part values that are alike. If it runs through a cluster that ends before
// `clear`, on the good side of the limit, it moves to that end.
double past_like_values(const std::vector<float>& values, double limit, double clear) {
  constexpr double kAlike = 1.05;
  if (limit <= 0) return limit;
  const bool more_is_better = clear > limit;
  const auto [low, high] = std::minmax({more_is_better ? limit / kAlike : limit * kAlike, clear});
  std::vector<double> merits;  // 1 at the limit, and more is better
  for (const float value : values) {
    if (value > low && value < high)
      merits.push_back(more_is_better ? value / limit : limit / value);
  }
  std::sort(merits.begin(), merits.end());
  if (merits.empty() || merits.front() >= 1) return limit;
  const auto gap = std::adjacent_find(merits.begin(), merits.end(),
                                      [](double one, double next) { return next > kAlike * one; });
  const double end = gap == merits.end() ? merits.back() : *gap;
  if (end < 1 || kAlike * end > (more_is_better ? clear / limit : limit / clear)) return limit;
  const double step = 1.001 * end;
  return more_is_better ? limit * step : limit / step;
}

void raise_bandwidth_limits(PeerGroup& group, double MBps) {
  group.poor_below_MBps = std::max(group.poor_below_MBps, MBps);
  group.outlier_below_MBps = std::max(group.outlier_below_MBps, MBps);
}

// What the pairs of all kinds that take one way reach, and on what links.
struct PoolStandard {
  double MBps = 0;
  double link_Gbps = 0;
  double latency_us = 0;
  std::size_t pairs = 0;
};

PoolStandard standard_of(const TimingTable& table, const std::vector<PeerGroup*>& pool) {
  std::vector<float> bandwidths;
  std::vector<float> links;
  std::vector<float> latencies;
  for (const PeerGroup* group : pool) {
    links.insert(links.end(), group->pairs.size(), group->link_Gbps);
    for (const std::uint32_t index : group->pairs) {
      const PairTiming& pair = table.pairs[index];
      if (pair.bandwidth_MBps > 0) bandwidths.push_back(pair.bandwidth_MBps);
      if (pair.latency_us > 0) latencies.push_back(pair.latency_us);
    }
  }
  return {quantile(bandwidths, 0.75), quantile(links, 0.75), quantile(latencies, 0.25),
          links.size()};
}

void hold_bandwidth_to(const PoolStandard& others, PeerGroup& group) {
  // An older CPU, a narrower slot or one adapter for two can each cost half, but not two thirds.
  double due = others.MBps;
  double least = due / 3;
  if (group.link_Gbps > 0 && group.link_Gbps < others.link_Gbps) {
    due = std::min(due, kMBpsPerGbps * others.link_Gbps) * group.link_Gbps / others.link_Gbps;
    least = std::min(least, due / 2);
  }
  if (group.bandwidth_MBps <= 0) return;
  raise_bandwidth_limits(group, least);
  if (group.bandwidth_MBps < least) {
    group.standard = others.pairs == 2 ? Standard::OtherWay : Standard::OtherKinds;
    group.bandwidth_MBps = group.usual_MBps = others.MBps;
  } else if (group.bandwidth_MBps < kPoorBandwidthShare * due) {
    group.doubt = Doubt::RareKind;
    group.rivals_MBps = others.MBps;
  }
}

void hold_latency_to(const PoolStandard& others, PeerGroup& group) {
  const double most = 3 * kPoorLatencyFactor * others.latency_us;
  if (most <= 0 || (group.poor_above_us > 0 && group.poor_above_us <= most)) return;
  if (group.latency_us > most) group.latency_us = others.latency_us;
  group.poor_above_us = group.outlier_above_us = most;
}

}  // namespace

void set_bandwidth_limits(const TimingTable& table, PeerGroup& group) {
  std::vector<float> all;
  std::vector<float> alone;
  all.reserve(group.pairs.size());
  float best = 0;
  for (const std::uint32_t index : group.pairs) {
    const PairTiming& pair = table.pairs[index];
    if (pair.bandwidth_MBps > 0 && pair.sharers == 0) all.push_back(pair.bandwidth_MBps);
    if (pair.worst_retest_MBps > 0) alone.push_back(pair.worst_retest_MBps);
    best = std::max(best, pair.bandwidth_MBps);
  }
  group.best_MBps = best;
  // The upper quartile, since one bad node of three, or one bad switch, spoils most pairs.
  const double quartile = group.usual_MBps = quantile(all, 0.75);

  // Where the probe's own pairs crowd an uplink, only retests show what is normal. Some of
  // those still crowd each other, if the uplinks are unknown.
  const auto is_slow = [&](float MBps) { return MBps < 0.9 * quartile; };
  alone.erase(std::remove_if(alone.begin(), alone.end(), is_slow), alone.end());
  const double normal = group.bandwidth_MBps = std::max(quartile, quantile(alone, 0.75));

  if (!group.comparable) {
    // One value is a weak standard.
    group.standard = Standard::OtherWay;
    if (group.hops > 0 && all.size() > 1) raise_bandwidth_limits(group, normal / 2);
    return;
  }
  group.poor_below_MBps = group.outlier_below_MBps = kPoorBandwidthShare * normal;
  if (table.screened) return;  // retests deal with the noise

  // Faults only lower a value, so the spread is read from the upper part.
  const double noise = deviations_of_worst(all.size()) * (quantile(all, 0.95) - quartile);
  const double clear = 0.92 * normal;
  const bool is_noisy = normal - noise < group.poor_below_MBps;
  group.poor_below_MBps = past_like_values(all, group.poor_below_MBps, clear);
  group.outlier_below_MBps = group.poor_below_MBps;
  if (is_noisy) {
    group.outlier_below_MBps =
        std::min(group.poor_below_MBps, past_like_values(all, normal - noise, clear));
  }
}

void set_latency_limits(const TimingTable& table, std::size_t node_count, PeerGroup& group) {
  std::vector<float> all;
  all.reserve(group.pairs.size());
  for (const std::uint32_t pair : group.pairs) {
    if (table.pairs[pair].latency_us > 0) all.push_back(table.pairs[pair].latency_us);
  }
  // One late node of three or four spoils half of the pairs or more.
  group.latency_us = quantile(all, node_count <= 4 ? 0.25 : 0.5);
  if (table.screened && node_count > 4) {
    // Screened figures include the probe's own load, so retested ones must not set their standard.
    std::vector<float> screened;
    for (const std::uint32_t index : group.pairs) {
      const PairTiming& pair = table.pairs[index];
      if (pair.retests == 0 && pair.latency_us > 0) screened.push_back(pair.latency_us);
    }
    group.latency_us = std::max(group.latency_us, quantile(screened, 0.5));
  }
  if (!group.comparable) return;
  group.poor_above_us = group.outlier_above_us = kPoorLatencyFactor * group.latency_us;
  if (table.screened) return;

  const double noise = deviations_of_worst(all.size()) * (group.latency_us - quantile(all, 0.16));
  const bool is_noisy = group.latency_us + noise > group.poor_above_us;
  group.poor_above_us = past_like_values(all, group.poor_above_us, 1.5 * group.latency_us);
  group.outlier_above_us = is_noisy ? group.latency_us + noise : group.poor_above_us;
}

void heed_fast_minority(const TimingTable& table, PeerGroup& group) {
  const double fast_above = group.bandwidth_MBps / 0.75;
  const bool fills_links =
      group.link_Gbps > 0 && group.bandwidth_MBps > 0.8 * kMBpsPerGbps * group.link_Gbps;
  if (!group.comparable || group.best_MBps <= fast_above || fills_links) return;

  std::set<std::uint32_t> senders;
  std::set<std::uint32_t> receivers;
  std::vector<float> fast;
  std::vector<float> latencies;
  for (const std::uint32_t index : group.pairs) {
    const PairTiming& pair = table.pairs[index];
    if (pair.bandwidth_MBps <= fast_above) continue;
    senders.insert(pair.src);
    receivers.insert(pair.dst);
    if (table.screened && pair.worst_retest_MBps <= fast_above) continue;
    fast.push_back(pair.bandwidth_MBps);
    latencies.push_back(pair.latency_us);
  }
  // Two virtual nodes on one machine are faster than any network.
  const double latency_us = quantile(latencies, 0.5);
  const bool are_neighbours =
      fast.size() == 2 && latency_us > 0 && latency_us < 0.6 * group.latency_us;
  if (fast.size() < 2 || are_neighbours) return;

  // If nodes that can be fast are slow with each other, it is the way between them that differs.
  std::vector<char> sends(table.endpoints.size());
  std::vector<char> receives(table.endpoints.size());
  for (const std::uint32_t index : group.pairs) {
    const PairTiming& pair = table.pairs[index];
    sends[pair.src] = receives[pair.dst] = 1;
    const bool is_slow = pair.bandwidth_MBps > 0 && pair.bandwidth_MBps < 0.85 * fast_above &&
                         (!table.screened || pair.worst_retest_MBps > 0);
    if (is_slow && senders.count(pair.src) != 0 && receivers.count(pair.dst) != 0) return;
  }
  const auto share = [](const std::set<std::uint32_t>& ends, const std::vector<char>& all) {
    return static_cast<double>(ends.size()) /
           static_cast<double>(std::count(all.begin(), all.end(), 1));
  };
  const double share_of_nodes = std::min(share(senders, sends), share(receivers, receives));
  if (share_of_nodes < 0.125) return;
  // Only the probe knows that the nodes are of one kind.
  if (table.screened || share_of_nodes >= 0.5) {
    group.bandwidth_MBps = group.usual_MBps = quantile(fast, 0.5);
    raise_bandwidth_limits(group, kPoorBandwidthShare * group.bandwidth_MBps);
  } else {
    group.doubt = Doubt::FastMinority;
    group.rivals_MBps = quantile(fast, 0.5);
  }
}

void compare_rare_kinds(const TimingTable& table, std::vector<PeerGroup>& groups) {
  std::map<std::uint32_t, std::vector<PeerGroup*>> pools;
  for (PeerGroup& group : groups) {
    if (group.hops > 0) pools[group.pool].push_back(&group);
  }
  const auto is_rare = [](const PeerGroup* group) { return group->has_rare_kind; };
  for (const auto& [number, pool] : pools) {
    if (pool.size() < 2 || std::none_of(pool.begin(), pool.end(), is_rare)) continue;
    const PoolStandard others = standard_of(table, pool);
    for (PeerGroup* group : pool) {
      if (!is_rare(group)) continue;
      hold_bandwidth_to(others, *group);
      hold_latency_to(others, *group);
    }
  }
}

double best_normal_MBps(const std::vector<PeerGroup>& groups, int least_hops) {
  double best = 0;
  for (const PeerGroup& group : groups) {
    if (group.hops >= least_hops) best = std::max(best, group.bandwidth_MBps);
  }
  return best;
}

void apply_floor(double least_MBps, std::vector<PeerGroup>& groups) {
  std::map<int, double> best_by_hops;
  for (const PeerGroup& group : groups) best_by_hops[group.hops] = 0;
  for (auto& [hops, best] : best_by_hops) best = best_normal_MBps(groups, hops);
  for (PeerGroup& group : groups) {
    if (group.hops == 0 || best_by_hops[group.hops] < least_MBps) continue;
    raise_bandwidth_limits(group, least_MBps);
    if (group.bandwidth_MBps >= least_MBps || group.bandwidth_MBps <= 0) continue;
    group.standard = Standard::Site;
    group.doubt = Doubt::None;
    group.bandwidth_MBps = least_MBps;
  }
}

}  // namespace fabric_diag

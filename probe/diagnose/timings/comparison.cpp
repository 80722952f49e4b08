#include "diagnose/timings/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <tuple>

#include "diagnose/timings/side_by_side.hpp"

namespace fabric_diag {
namespace {

// The deviations that the worst of `count` healthy values stays within, with a margin.
double deviations_of_worst(std::size_t count) {
  return std::sqrt(2 * std::log(static_cast<double>(count) + 1)) + 1.4;
}

// The value of this rank. A sample brackets it, so that only those in between need ordering. Empty
// in the rare case that the sample misleads.
std::optional<float> select_by_sample(const std::vector<float>& values, std::size_t rank) {
  constexpr std::size_t kSampleSize = 2048;
  constexpr std::size_t kMargin = 90;  // four standard deviations of a rank in the sample
  std::vector<float> sample(kSampleSize);
  std::minstd_rand random;
  for (float& value : sample) value = values[random() % values.size()];
  std::sort(sample.begin(), sample.end());
  const std::size_t near = rank * kSampleSize / values.size();
  const float low = sample[near - std::min(near, kMargin)];
  const float high = sample[std::min(near + kMargin, kSampleSize - 1)];

  std::vector<float> between(values.size() / 4 + 1);
  std::size_t below = 0;
  std::size_t kept = 0;
  for (const float value : values) {
    below += static_cast<std::size_t>(value < low);
    between[kept] = value;
    kept += static_cast<std::size_t>(value >= low) & static_cast<std::size_t>(value <= high);
    if (kept == between.size()) return std::nullopt;
  }
  if (rank < below || rank >= below + kept) return std::nullopt;
  std::nth_element(between.begin(), between.begin() + (rank - below), between.begin() + kept);
  return between[rank - below];
}

template <class Key>
std::uint32_t number_in(std::map<Key, std::uint32_t>& numbers, const Key& key) {
  return numbers.try_emplace(key, numbers.size()).first->second;
}

}  // namespace

std::size_t shared_switches(const Endpoint& a, const Endpoint& b) {
  return std::mismatch(a.switches.begin(), a.switches.end(), b.switches.begin(), b.switches.end())
             .first -
         a.switches.begin();
}

double quantile(std::vector<float>& values, double fraction) {
  if (values.empty()) return 0;
  const auto place =
      values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  constexpr std::size_t kManyValues = 50'000;
  if (values.size() >= kManyValues) {
    if (const auto value = select_by_sample(values, place - values.begin())) return *value;
  }
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

Comparison::Comparison(const TimingTable& table, const Expectations& expect) : table_(table) {
  number_nodes();
  form_groups();
  side_by_side(
      table,
      [&] {
        for (PeerGroup& group : groups_) set_latency_limits(group);
      },
      [&] {
        for (PeerGroup& group : groups_) set_bandwidth_limits(group, expect);
      });
}

void Comparison::number_nodes() {
  std::map<std::string, std::uint32_t> numbers;
  for (const Endpoint& endpoint : table_.endpoints) {
    node_index_.push_back(number_in(numbers, endpoint.host));
  }
  node_count_ = numbers.size();
}

void Comparison::form_groups() {
  std::map<std::string, std::uint32_t> kind_numbers;
  std::map<std::pair<std::vector<std::string>, std::string>, std::uint32_t> place_numbers;
  std::vector<std::uint32_t> places;
  places.reserve(table_.endpoints.size());
  for (const Endpoint& endpoint : table_.endpoints) {
    places.push_back(number_in(place_numbers, {endpoint.switches, endpoint.kind}));
  }

  std::map<std::tuple<int, std::uint32_t, std::uint32_t>, std::uint32_t> group_numbers;
  const auto group_for = [&](const Endpoint& src, const Endpoint& dst, bool is_local) {
    const auto apart = src.switches.size() + dst.switches.size() - 2 * shared_switches(src, dst);
    const int hops = is_local ? 0 : static_cast<int>(apart) + 1;
    const std::uint32_t group = number_in(group_numbers, {hops, number_in(kind_numbers, src.kind),
                                                          number_in(kind_numbers, dst.kind)});
    if (group == groups_.size()) groups_.emplace_back().hops = hops;
    return group;
  };
  // Most pairs take the same way as the one before.
  std::optional<std::tuple<std::uint32_t, std::uint32_t, bool>> last_way;
  std::vector<std::size_t> sizes;
  group_index_.reserve(table_.pairs.size());
  std::uint32_t current = 0;
  for (const PairTiming& pair : table_.pairs) {
    const bool is_local = node_of(pair.src) == node_of(pair.dst);
    const std::tuple way(places[pair.src], places[pair.dst], is_local);
    if (way != last_way) {
      current = group_for(table_.endpoints[pair.src], table_.endpoints[pair.dst], is_local);
      sizes.resize(groups_.size());
      last_way = way;
    }
    has_failures_ = has_failures_ || pair.status != PairStatus::Ok;
    ++sizes[current];
    group_index_.push_back(current);
  }
  for (std::size_t group = 0; group < groups_.size(); ++group)
    groups_[group].pairs.reserve(sizes[group]);
  for (std::uint32_t pair = 0; pair < group_index_.size(); ++pair)
    groups_[group_index_[pair]].pairs.push_back(pair);

  for (PeerGroup& group : groups_) {
    std::set<std::uint32_t> nodes;
    for (auto pair = group.pairs.begin(); pair != group.pairs.end() && nodes.size() < 3; ++pair) {
      nodes.insert({node_of(table_.pairs[*pair].src), node_of(table_.pairs[*pair].dst)});
    }
    group.comparable = group.hops > 0 && nodes.size() >= 3;
  }
}

void Comparison::set_bandwidth_limits(PeerGroup& group, const Expectations& expect) const {
  std::vector<float> all;
  std::vector<float> alone;
  all.reserve(group.pairs.size());
  for (const std::uint32_t index : group.pairs) {
    const PairTiming& pair = table_.pairs[index];
    if (pair.bandwidth_MBps > 0) all.push_back(pair.bandwidth_MBps);
    if (pair.worst_retest_MBps > 0) alone.push_back(pair.worst_retest_MBps);
  }
  // The upper quartile, since one bad node of three, or one bad switch, spoils most pairs.
  const double quartile = quantile(all, 0.75);

  // Where the probe's own pairs crowd an uplink, only retests show what is normal. Some of
  // those still crowd each other, if the uplinks are unknown.
  const auto is_slow = [&](float MBps) { return MBps < 0.9 * quartile; };
  alone.erase(std::remove_if(alone.begin(), alone.end(), is_slow), alone.end());
  group.bandwidth_MBps = std::max(quartile, quantile(alone, 0.75));

  if (group.comparable) {
    // Faults only lower a value, so the spread is read from the upper part. Where there are
    // retests, they deal with the noise instead.
    const double deviation = table_.screened ? 0 : quantile(all, 0.95) - quartile;
    group.poor_below_MBps = kPoorBandwidthShare * group.bandwidth_MBps;
    group.outlier_below_MBps = std::min(
        group.poor_below_MBps, group.bandwidth_MBps - deviations_of_worst(all.size()) * deviation);
  }
  const double least = expect.bandwidth_MBps.value_or(0);
  if (group.hops > 0 && group.bandwidth_MBps >= least) {
    group.poor_below_MBps = std::max(group.poor_below_MBps, least);
    group.outlier_below_MBps = std::max(group.outlier_below_MBps, least);
  }
}

void Comparison::set_latency_limits(PeerGroup& group) const {
  std::vector<float> all;
  all.reserve(group.pairs.size());
  for (const std::uint32_t pair : group.pairs) {
    if (table_.pairs[pair].latency_us > 0) all.push_back(table_.pairs[pair].latency_us);
  }
  // One late node of three or four spoils half of the pairs or more.
  group.latency_us = quantile(all, node_count_ <= 4 ? 0.25 : 0.5);
  if (table_.screened && node_count_ > 4) {
    // Screened figures include the probe's own load, so retested ones must not set their standard.
    std::vector<float> screened;
    for (const std::uint32_t index : group.pairs) {
      const PairTiming& pair = table_.pairs[index];
      if (pair.retests == 0 && pair.latency_us > 0) screened.push_back(pair.latency_us);
    }
    group.latency_us = std::max(group.latency_us, quantile(screened, 0.5));
  }
  const double deviation = table_.screened ? 0 : group.latency_us - quantile(all, 0.16);
  group.outlier_above_us = std::max(kPoorLatencyFactor * group.latency_us,
                                    group.latency_us + deviations_of_worst(all.size()) * deviation);
}

double Comparison::share_of_normal(std::uint32_t index, Symptom symptom) const {
  const PairTiming& pair = table_.pairs[index];
  if (symptom == Symptom::LowBandwidth) return pair.bandwidth_MBps / group_of(index).bandwidth_MBps;
  if (symptom == Symptom::HighLatency) return group_of(index).latency_us / pair.latency_us;
  return 0;
}

}  // namespace fabric_diag

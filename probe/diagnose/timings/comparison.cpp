#include "diagnose/timings/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <tuple>

#include "diagnose/timings/limits.hpp"
#include "diagnose/timings/side_by_side.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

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

// The node's part of the endpoint's kind, and the rank's.
std::pair<std::string_view, std::string_view> parts_of_kind(const Endpoint& endpoint) {
  const std::string_view kind = endpoint.kind;
  const std::size_t slash = std::min(kind.find('/'), kind.size());
  return {kind.substr(0, slash), kind.substr(slash)};
}

}  // namespace

std::size_t shared_switches(const Endpoint& a, const Endpoint& b) {
  return std::mismatch(a.switches.begin(), a.switches.end(), b.switches.begin(), b.switches.end())
             .first -
         a.switches.begin();
}

std::vector<std::string> hosts_at(const TimingTable& table,
                                  const std::vector<std::uint32_t>& ends) {
  std::vector<std::string> hosts;
  hosts.reserve(ends.size());
  for (const std::uint32_t end : ends) hosts.push_back(table.endpoints[end].host);
  std::sort(hosts.begin(), hosts.end(), host_before);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  return hosts;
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

Comparison::Comparison(const TimingTable& table, const Expectations& expect)
    : table_(table), floor_MBps_(expect.bandwidth_MBps.value_or(0)) {
  number_nodes();
  index_heartbeats();
  const Ways ways(table.endpoints);
  form_groups(ways);
  side_by_side(
      table,
      [&] {
        for (PeerGroup& group : groups_) set_latency_limits(table, node_count_, group);
      },
      [&] {
        for (PeerGroup& group : groups_) set_bandwidth_limits(table, group);
      });
  for (PeerGroup& group : groups_) heed_fast_minority(table, group);
  compare_rare_kinds(table, groups_);
  ways.compare(table, groups_);
  apply_floor(floor_MBps_, groups_);
}

void Comparison::number_nodes() {
  std::map<std::string, std::uint32_t> numbers;
  for (const Endpoint& endpoint : table_.endpoints) {
    node_index_.push_back(number_in(numbers, endpoint.host));
  }
  node_count_ = numbers.size();
}

void Comparison::index_heartbeats() {
  std::map<std::pair<std::uint32_t, std::uint32_t>, const Heartbeat*> by_ends;
  for (const Heartbeat& beat : table_.heartbeats) by_ends[{beat.src, beat.dst}] = &beat;
  for (std::uint32_t pair = 0; pair < table_.pairs.size() && !by_ends.empty(); ++pair) {
    const auto found = by_ends.find(std::minmax(table_.pairs[pair].src, table_.pairs[pair].dst));
    if (found != by_ends.end()) heartbeats_[pair] = found->second;
  }
}

const Heartbeat* Comparison::heartbeat_of(std::uint32_t pair) const {
  const auto found = heartbeats_.find(pair);
  return found == heartbeats_.end() ? nullptr : found->second;
}

Grade Comparison::grade_stalls(std::uint32_t pair) const {
  const Heartbeat* beat = heartbeat_of(pair);
  if (beat == nullptr) return Grade::Unknown;
  if (beat->is_stalling() || grade(pair, Symptom::NoContact) == Grade::Outlier)
    return Grade::Outlier;
  return beat->seconds >= kSteadySeconds ? Grade::Normal : Grade::Unknown;
}

std::vector<std::uint32_t> Comparison::number_kinds() {
  std::set<std::string_view> names;
  for (const Endpoint& endpoint : table_.endpoints) names.insert(parts_of_kind(endpoint).first);
  // No job has that many generations, so such labels in a saved table say nothing. The probe's own
  // kinds do, as where each node has other GPUs or CPUs to spare.
  const bool are_telling = table_.screened || names.size() < std::max<std::size_t>(node_count_, 4);

  std::map<std::pair<std::string_view, float>, std::uint32_t> numbers;
  std::map<std::uint32_t, std::set<std::uint32_t>> nodes;
  std::vector<std::uint32_t> kinds;
  for (const Endpoint& endpoint : table_.endpoints) {
    const std::uint32_t node = node_of(kinds.size());
    kinds.push_back(
        number_in(numbers, {are_telling ? parts_of_kind(endpoint).first : "", endpoint.link_Gbps}));
    nodes[kinds.back()].insert(node);
  }
  for (const std::uint32_t kind : kinds) nodes_like_.push_back(nodes[kind].size());
  return kinds;
}

void Comparison::form_groups(const Ways& ways) {
  const std::vector<std::uint32_t> kinds = number_kinds();
  std::map<std::tuple<std::vector<std::string>, std::string, std::uint32_t>, std::uint32_t>
      place_numbers;
  std::map<std::string_view, std::uint32_t> role_numbers;
  std::vector<std::uint32_t> places;
  std::vector<std::uint32_t> roles;
  for (const Endpoint& endpoint : table_.endpoints) {
    places.push_back(
        number_in(place_numbers, {endpoint.switches, endpoint.kind, ways.spot_of(places.size())}));
    roles.push_back(number_in(role_numbers, parts_of_kind(endpoint).second));
  }

  std::map<std::tuple<int, std::uint32_t, std::uint32_t, PairWay>, std::uint32_t> pool_numbers;
  std::map<std::array<std::uint32_t, 5>, std::uint32_t> family_numbers;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, std::uint32_t> group_numbers;
  const auto group_for = [&](const PairTiming& pair, bool is_local) {
    const Endpoint& src = table_.endpoints[pair.src];
    const Endpoint& dst = table_.endpoints[pair.dst];
    const auto apart = src.switches.size() + dst.switches.size() - 2 * shared_switches(src, dst);
    const int hops = is_local ? 0 : static_cast<int>(apart) + 1;
    const PairWay way = ways.between(pair);
    const std::uint32_t pool =
        number_in(pool_numbers, {hops, roles[pair.src], roles[pair.dst], way});
    const std::uint32_t group = number_in(group_numbers, {pool, kinds[pair.src], kinds[pair.dst]});
    if (group == groups_.size()) {
      PeerGroup& added = groups_.emplace_back();
      added.hops = hops;
      added.way = way;
      added.family = number_in(family_numbers, {static_cast<std::uint32_t>(hops), roles[pair.src],
                                                roles[pair.dst], kinds[pair.src], kinds[pair.dst]});
      added.pool = pool;
      added.link_Gbps = std::min(src.link_Gbps, dst.link_Gbps);
      added.has_rare_kind = std::min(nodes_like(pair.src), nodes_like(pair.dst)) < 3;
    }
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
      current = group_for(pair, is_local);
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

double Comparison::share_of_normal(std::uint32_t index, Symptom symptom) const {
  const PairTiming& pair = table_.pairs[index];
  if (symptom == Symptom::LowBandwidth) return pair.bandwidth_MBps / group_of(index).bandwidth_MBps;
  if (symptom == Symptom::HighLatency) return group_of(index).latency_us / pair.latency_us;
  return 0;
}

}  // namespace fabric_diag

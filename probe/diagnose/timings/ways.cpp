#include "diagnose/timings/ways.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>

#include "diagnose/timings/comparison.hpp"

namespace fabric_diag {
namespace {

// Slurm's blocks nest, so one may be farther off than the rest. That may cost half, but no more.
constexpr double kMostStretchBetweenUnits = 2;
// With more, one node cannot spoil most of them.
constexpr std::size_t kFewPairs = 8;
constexpr double kNoBound = std::numeric_limits<double>::infinity();

struct Level {
  double MBps = 0;
  double latency_us = kNoBound;

  void take_better(const Level& other, double stretch = 1) {
    MBps = std::max(MBps, other.MBps / stretch);
    latency_us = std::min(latency_us, other.latency_us * stretch);
  }
};

Level level_of(const PeerGroup& group) {
  return {group.bandwidth_MBps, group.latency_us > 0 ? group.latency_us : kNoBound};
}

void hold_to_level(const Level& due, PeerGroup& group) {
  const double least_MBps = kPoorBandwidthShare * due.MBps;
  if (least_MBps > group.poor_below_MBps) {
    group.poor_below_MBps = group.outlier_below_MBps = least_MBps;
    group.standard = Standard::OtherWays;
    group.bandwidth_MBps = group.usual_MBps = due.MBps;
  }
  const double most_us = kPoorLatencyFactor * due.latency_us;
  if (most_us < (group.poor_above_us > 0 ? group.poor_above_us : kNoBound)) {
    group.poor_above_us = group.outlier_above_us = most_us;
    group.latency_us = due.latency_us;
  }
}

void compare_crossings(const TimingTable& table, const std::vector<PeerGroup*>& groups) {
  Level best;
  std::map<std::uint32_t, Level> best_of_unit;
  std::vector<float> bandwidths;
  std::vector<float> latencies;
  for (const PeerGroup* group : groups) {
    best.take_better(level_of(*group));
    for (const std::uint32_t unit : group->way.units)
      best_of_unit[unit].take_better(level_of(*group));
    if (group->bandwidth_MBps > 0) bandwidths.push_back(static_cast<float>(group->bandwidth_MBps));
    if (group->latency_us > 0) latencies.push_back(static_cast<float>(group->latency_us));
  }
  const Level usual{quantile(bandwidths, 0.5),
                    latencies.empty() ? kNoBound : quantile(latencies, 0.5)};
  for (PeerGroup* group : groups) {
    Level due;
    if (groups.size() > 1 && common_end(table, *group)) due = usual;
    // A unit that does well with one other has sound links, and the rest is distance.
    for (const std::uint32_t unit : group->way.units) {
      const Level& own = best_of_unit[unit];
      if (kMostStretchBetweenUnits * own.MBps < kPoorBandwidthShare * best.MBps)
        due.MBps = best.MBps;
    }
    hold_to_level(due, *group);
  }
}

}  // namespace

Ways::Ways(const std::vector<Endpoint>& endpoints) {
  std::map<std::string, std::uint32_t> unit_numbers;
  std::map<std::pair<std::uint32_t, std::array<int, 3>>, std::uint32_t> spot_numbers;
  for (const Endpoint& endpoint : endpoints) {
    has_switches_ = has_switches_ || !endpoint.switches.empty();
    std::array<int, 3>& position = positions_.emplace_back();
    std::array<int, 3>& extent = extents_.emplace_back();
    for (std::size_t axis = 0; axis < std::min(position.size(), endpoint.unit.position.size());
         ++axis) {
      position[axis] = std::clamp<int>(endpoint.unit.position[axis], 0, UINT16_MAX);
      if (axis < endpoint.unit.extent.size()) extent[axis] = endpoint.unit.extent[axis];
      least_extent_[axis] = std::max({least_extent_[axis], position[axis] + 1, extent[axis]});
    }
    units_.push_back(
        unit_numbers.try_emplace(unit_text(endpoint), unit_numbers.size()).first->second);
    spots_.push_back(
        spot_numbers.try_emplace({units_.back(), position}, spot_numbers.size()).first->second);
  }
}

PairWay Ways::between(const PairTiming& pair) const {
  PairWay way;
  if (units_[pair.src] != units_[pair.dst]) {
    std::tie(way.units[0], way.units[1]) = std::minmax(units_[pair.src], units_[pair.dst]);
    // Where the switches are known too, their hops say how far it is.
    if (has_switches_) way.units = {0, 1};
    return way;
  }
  for (std::size_t axis = 0; axis < way.steps.size(); ++axis) {
    const int steps = std::abs(positions_[pair.src][axis] - positions_[pair.dst][axis]);
    const int extent = extents_[pair.src][axis];
    way.steps[axis] = extent > steps ? std::min(steps, extent - steps) : steps;
    way.fewest_hops += fewest_hops(way, axis);
  }
  return way;
}

int Ways::fewest_hops(const PairWay& way, std::size_t axis) const {
  return std::min(way.steps[axis], least_extent_[axis] - way.steps[axis]);
}

// How much slower than `other` a sound `way` may be: as if each hop stored and forwarded. Links
// along different axes need not be alike.
double Ways::stretch(const PairWay& way, const PairWay& other) const {
  double most = 1;
  for (std::size_t axis = 0; axis < way.steps.size(); ++axis) {
    if (way.steps[axis] == 0) continue;
    const int fewest = fewest_hops(other, axis);
    if (fewest <= 0) return kNoBound;
    most = std::max(most, static_cast<double>(way.steps[axis]) / fewest);
  }
  return most;
}

void Ways::compare_distances(const TimingTable& table,
                             const std::vector<PeerGroup*>& groups) const {
  // The nearest are measured best, and thousands more would add nothing.
  constexpr std::size_t kMostWitnesses = 64;
  std::vector<std::pair<PairWay, Level>> witnesses;
  witnesses.reserve(groups.size());
  for (const PeerGroup* group : groups) witnesses.emplace_back(group->way, level_of(*group));
  std::stable_sort(witnesses.begin(), witnesses.end(), [&](const auto& a, const auto& b) {
    return a.first.step_count() < b.first.step_count();
  });
  witnesses.resize(std::min(witnesses.size(), kMostWitnesses));

  for (PeerGroup* group : groups) {
    if (group->pairs.size() > kFewPairs && !common_end(table, *group)) continue;
    Level due;
    for (const auto& [way, level] : witnesses) {
      if (way.steps != group->way.steps) due.take_better(level, stretch(group->way, way));
    }
    hold_to_level(due, *group);
  }
}

void Ways::compare(const TimingTable& table, std::vector<PeerGroup>& groups) const {
  std::map<std::pair<std::uint32_t, bool>, std::vector<PeerGroup*>> families;
  for (PeerGroup& group : groups) {
    if (!group.way.is_plain()) families[{group.family, group.way.leaves_unit()}].push_back(&group);
  }
  for (const auto& [key, family] : families) {
    if (key.second) {
      compare_crossings(table, family);
    } else {
      compare_distances(table, family);
    }
  }
}

std::optional<std::uint32_t> common_end(const TimingTable& table, const PeerGroup& group) {
  const PairTiming& first = table.pairs[group.pairs.front()];
  for (const std::uint32_t end : {first.src, first.dst}) {
    const auto has_it = [&](std::uint32_t pair) {
      return table.pairs[pair].src == end || table.pairs[pair].dst == end;
    };
    if (std::all_of(group.pairs.begin(), group.pairs.end(), has_it)) return end;
  }
  return std::nullopt;
}

std::vector<std::string> enclosures_of(const Endpoint& endpoint) {
  if (!endpoint.switches.empty() || endpoint.unit.shape == UnitShape::None)
    return endpoint.switches;
  return {endpoint.unit.unit_name};
}

std::string unit_text(const Endpoint& endpoint) {
  const TopologyUnit& unit = endpoint.unit;
  return unit.shape == UnitShape::None ? ""
                                       : std::string(name_of(unit.shape)) + " " + unit.unit_name;
}

}  // namespace fabric_diag

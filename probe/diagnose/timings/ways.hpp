// In blocks, rings and tori, healthy pairs differ with the way between their nodes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "model/timings.hpp"

namespace fabric_diag {

struct PeerGroup;

// All zero within a block, and where Slurm has no such units.
struct PairWay {
  std::array<std::uint32_t, 2> units{};  // of a pair that leaves its unit, the lower number first
  std::array<int, 3> steps{};            // of one that stays in its ring or torus, along each axis
  int fewest_hops = 0;                   // along those steps, or around the other way

  int step_count() const { return steps[0] + steps[1] + steps[2]; }
  bool leaves_unit() const { return units[0] != units[1]; }
  bool is_plain() const { return !leaves_unit() && step_count() == 0; }
  bool operator<(const PairWay& other) const {
    return std::tie(units, steps) < std::tie(other.units, other.steps);
  }
};

class Ways {
 public:
  explicit Ways(const std::vector<Endpoint>& endpoints);

  PairWay between(const PairTiming& pair) const;
  // Equal for endpoints from which all ways are the same.
  std::uint32_t spot_of(std::uint32_t endpoint) const { return spots_[endpoint]; }

  // A way that few pairs take has no standard of its own, and is held to what the others allow.
  void compare(const TimingTable& table, std::vector<PeerGroup>& groups) const;

 private:
  int fewest_hops(const PairWay& way, std::size_t axis) const;
  double stretch(const PairWay& way, const PairWay& other) const;
  void compare_distances(const TimingTable& table, const std::vector<PeerGroup*>& groups) const;

  bool has_switches_ = false;
  std::vector<std::uint32_t> units_;
  std::vector<std::uint32_t> spots_;
  std::vector<std::array<int, 3>> positions_;
  std::vector<std::array<int, 3>> extents_;  // 0 when unknown
  std::array<int, 3> least_extent_{};        // no axis wraps around sooner
};

// The endpoint that is in every pair of the group, if there is one.
std::optional<std::uint32_t> common_end(const TimingTable& table, const PeerGroup& group);

// What its traffic to the outside shares, the widest first: its switches, else its unit.
std::vector<std::string> enclosures_of(const Endpoint& endpoint);

// "block b1"; "" for an endpoint in none.
std::string unit_text(const Endpoint& endpoint);

}  // namespace fabric_diag

// Grades each pair against the pairs it can be compared with.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "diagnose/timings/ways.hpp"
#include "model/config.hpp"
#include "model/timings.hpp"

namespace fabric_diag {

enum class Grade : std::uint8_t {
  Unknown,  // not measured, or nothing to compare with
  Normal,
  Poor,     // counts against a node or switch whose other pairs agree
  Outlier,  // beyond the noise of the whole table, so it stands alone
};

// Midway between a healthy pair and one at 70%, which must be found.
inline constexpr double kPoorBandwidthShare = 0.83;
// Each unknown switch on the way adds latency, so only a doubling is suspect.
inline constexpr double kPoorLatencyFactor = 2;

// Why a group may be slow as a whole, although nothing can be blamed for it.
enum class Doubt : std::uint8_t { None, RareKind, FastMinority };

// Pairs with the same way and number of switch hops between the same kinds of node. A limit of 0
// means that there is none.
struct PeerGroup {
  int hops = 0;
  PairWay way;
  std::uint32_t family = 0;  // equal for groups that differ only in their way
  std::uint32_t pool = 0;    // equal for groups that differ only in their kinds of node
  float link_Gbps = 0;       // of the slower end
  bool has_rare_kind = false;
  bool comparable = false;  // it has more than two nodes
  std::vector<std::uint32_t> pairs;

  Standard standard = Standard::Peers;
  double bandwidth_MBps = 0;  // what is normal
  double usual_MBps = 0;      // the same, amid the probe's own traffic
  double best_MBps = 0;
  double poor_below_MBps = 0;
  double outlier_below_MBps = 0;
  Doubt doubt = Doubt::None;
  double rivals_MBps = 0;  // what raises the doubt

  double latency_us = 0;
  double poor_above_us = 0;
  double outlier_above_us = 0;
};

class Comparison {
 public:
  Comparison(const TimingTable& table, const Expectations& expect);

  const TimingTable& table() const { return table_; }
  const std::vector<PeerGroup>& groups() const { return groups_; }
  const PeerGroup& group_of(std::uint32_t pair) const { return groups_[group_index_[pair]]; }
  std::uint32_t node_of(std::uint32_t endpoint) const { return node_index_[endpoint]; }
  std::size_t node_count() const { return node_count_; }
  std::size_t nodes_like(std::uint32_t endpoint) const { return nodes_like_[endpoint]; }
  // What the site expects of every pair, or 0.
  double floor_MBps() const { return floor_MBps_; }
  bool has_failures() const { return has_failures_; }
  // By pair, for both directions.
  const std::map<std::uint32_t, const Heartbeat*>& heartbeats() const { return heartbeats_; }
  // Null if it has none.
  const Heartbeat* heartbeat_of(std::uint32_t pair) const;

  Grade grade(std::uint32_t pair, Symptom symptom) const;
  // 1 is normal and less is worse.
  double share_of_normal(std::uint32_t pair, Symptom symptom) const;

 private:
  void number_nodes();
  std::vector<std::uint32_t> number_kinds();
  void form_groups(const Ways& ways);
  void index_heartbeats();
  Grade grade_stalls(std::uint32_t pair) const;

  const TimingTable& table_;
  double floor_MBps_;
  std::vector<std::uint32_t> node_index_;
  std::vector<std::size_t> nodes_like_;  // how many nodes are of each endpoint's kind
  std::size_t node_count_ = 0;
  bool has_failures_ = false;
  std::vector<std::uint32_t> group_index_;
  std::vector<PeerGroup> groups_;
  std::map<std::uint32_t, const Heartbeat*> heartbeats_;
};

inline Grade Comparison::grade(std::uint32_t index, Symptom symptom) const {
  const PairTiming& pair = table_.pairs[index];
  const PeerGroup& group = group_of(index);
  const bool silent = pair.status == PairStatus::Unreachable || pair.status == PairStatus::Stalled;
  switch (symptom) {
    case Symptom::NoContact:
      return silent ? Grade::Outlier : Grade::Normal;
    case Symptom::Stalls:
      return grade_stalls(index);
    case Symptom::Corruption:
      if (silent) return Grade::Unknown;
      return pair.status == PairStatus::Corrupt ? Grade::Outlier : Grade::Normal;
    case Symptom::LowBandwidth:
      if (pair.bandwidth_MBps <= 0 || group.poor_below_MBps <= 0) return Grade::Unknown;
      if (pair.bandwidth_MBps >= group.poor_below_MBps) return Grade::Normal;
      if (pair.bandwidth_MBps * (1.0 + pair.sharers) >= group.poor_below_MBps)
        return Grade::Unknown;
      return pair.bandwidth_MBps < group.outlier_below_MBps ? Grade::Outlier : Grade::Poor;
    case Symptom::HighLatency:
      if (silent || pair.latency_us <= 0 || group.poor_above_us <= 0) return Grade::Unknown;
      if (pair.latency_us > group.outlier_above_us) return Grade::Outlier;
      return pair.latency_us > group.poor_above_us ? Grade::Poor : Grade::Normal;
  }
  return Grade::Unknown;
}

// How many switches, from the top, two endpoints have in common.
std::size_t shared_switches(const Endpoint& a, const Endpoint& b);

// Sorted, and each once.
std::vector<std::string> hosts_at(const TimingTable& table, const std::vector<std::uint32_t>& ends);

// Reorders `values`; 0 when there are none.
double quantile(std::vector<float>& values, double fraction);

}  // namespace fabric_diag

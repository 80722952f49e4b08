// Keeps a table's heartbeats: the suspicions that exchanges raise, and what following them shows.
#pragma once

#include <map>

#include "measure/core/controller.hpp"

namespace fabric_diag {

// What both ranks waited out, less what the other's absence explains. When a packet is lost both
// wait; when a rank is late or off its CPU, only its peer does.
LongWaits stalls_in(const Sample& sample);

class StallLog {
 public:
  using Ends = std::pair<std::uint32_t, std::uint32_t>;  // endpoints, the lower first

  explicit StallLog(TimingTable& table) : table_(table) {}

  // Of a measurement that got through. `lost_seconds` is what an earlier one waited in vain.
  void note_measurement(Ends ends, const Sample& sample, double lost_seconds);
  void note_heartbeat(Ends ends, double seconds, const Sample& sample);
  void note_outages(const std::vector<Outage>& outages);
  void suspect(Ends ends, double wanted_seconds, double stall_seconds = 0);
  // Nodes that lose packets with most peers, where most nodes do not. Under load, some loss is how
  // TCP finds its speed.
  void suspect_lossy_nodes();

  // True once for each node that has stalled with several peers, and would hold up every round.
  bool take_urgency();

 private:
  Heartbeat& heartbeat_of(Ends ends);

  TimingTable& table_;
  std::map<Ends, std::size_t> places_;
  std::map<Ends, std::uint32_t> resends_;
  std::map<std::uint32_t, std::size_t> stalled_peers_;
  bool is_urgent_ = false;
};

}  // namespace fabric_diag

// Follows suspicions of stalls with heartbeats, until their common end is found or they are
// cleared.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "measure/pairs/pair_log.hpp"
#include "model/config.hpp"

namespace fabric_diag {

class StallFollower {
 public:
  StallFollower(Controller& controller, PairLog& log, Expectations expect,
                const std::function<void(std::string)>& report)
      : controller_(controller), log_(log), expect_(std::move(expect)), report_(report) {}

  // These nodes get a long heartbeat, with their partners if they have any.
  void suspect(std::map<std::string, std::vector<std::string>> partners_by_node) {
    old_suspects_ = std::move(partners_by_node);
  }
  void raise_old_suspicions();
  void suspect_ends_of_cut_pairs();

  // If the measurements are over too soon after the beacons began, or after this call where there
  // are none, finish_watch has all nodes keep up a heartbeat.
  void watch(std::optional<double> beacons_since);
  void finish_watch(Deadline deadline);

  // Returns whether there was any to follow. The last heartbeat begins before `deadline`.
  bool follow(Deadline deadline);
  const std::set<int>& stalling_ranks() const { return stalling_ranks_; }

 private:
  // A link that is down for a fifth of every two seconds or less is seldom up for this long.
  static constexpr double kLeastWatchSeconds = 1.25;
  static constexpr double kMostFollowingSeconds = 15;

  const TimingTable& table() const { return log_.table(); }
  bool can_beat(std::uint32_t pair) const;
  // One heartbeat for hosts that are not yet in `watched`, which it adds them to.
  void watch_unwatched(std::set<std::string>& watched, double seconds, Deadline deadline);
  Samples beat(const std::vector<std::uint32_t>& pairs, double seconds, Deadline deadline);

  Controller& controller_;
  PairLog& log_;
  Expectations expect_;
  const std::function<void(std::string)>& report_;
  std::map<std::string, std::vector<std::string>> old_suspects_;
  std::set<int> stalling_ranks_;
  double seconds_left_ = kMostFollowingSeconds;
  bool has_beacons_ = false;
  Deadline watch_end_ = Deadline::in(0);
};

}  // namespace fabric_diag

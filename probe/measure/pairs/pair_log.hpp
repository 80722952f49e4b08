// Turns samples into the table of pairs.
#pragma once

#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "measure/pairs/lanes.hpp"
#include "measure/pairs/stall_log.hpp"

namespace fabric_diag {

class PairLog {
 public:
  PairLog(const std::vector<Endpoint>& placement, const Lanes& lanes);
  PairLog(const PairLog&) = delete;
  PairLog& operator=(const PairLog&) = delete;

  const TimingTable& table() const { return table_; }
  TimingTable& table() { return table_; }
  StallLog& stalls() { return stalls_; }

  // The pair of these ranks in the table, which is added if need be.
  std::uint32_t pair_of(int sender, int receiver);
  Match match_of(std::uint32_t pair) const;
  StallLog::Ends ends_of(const Match& match) const;

  // Keeps each direction's best figures. `sharers` is as in a PairTiming, there and back.
  void record(const Sample& sample, bool both_ways, std::array<std::uint8_t, 2> sharers);
  std::uint32_t endpoint_of(int rank) const { return endpoint_of_rank_.at(rank); }
  // Its next bandwidth replaces the one it has, better or not.
  void doubt_bandwidth(std::uint32_t pair) { doubted_.insert(pair); }

  bool has_failed(const Match& match) const;
  bool failed_last_time(const Match& match) const {
    return waited_in_vain_.count(ends_of(match)) != 0;
  }
  // It has reached nobody, in at least this many tries with peers that did reach others.
  bool is_isolated(int rank, std::size_t after_failures) const;

  static constexpr std::size_t kFailuresToGiveUp = 5;

 private:
  struct Contacts {
    bool succeeded = false;
    std::vector<std::uint32_t> failed_with;
  };

  void record_direction(std::uint32_t index, const Sample& sample, const Reading& receiver,
                        std::uint8_t sharers);

  TimingTable table_;
  StallLog stalls_{table_};
  std::map<StallLog::Ends, double> waited_in_vain_;
  std::vector<std::uint32_t> endpoint_of_rank_;
  std::unordered_map<std::uint64_t, std::uint32_t> pair_index_;
  std::vector<Contacts> contacts_;
  std::set<std::uint32_t> doubted_;
};

}  // namespace fabric_diag

// Measures all pairs: a fast screening in parallel rounds, then retests of whatever looks bad.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "launch/campaign/ranks.hpp"
#include "model/config.hpp"
#include "model/probe_run.hpp"

namespace fabric_diag {

class Campaign {
 public:
  using Reporter = std::function<void(std::string activity)>;

  // `placement` has every rank, in the order of the world.
  Campaign(std::vector<Endpoint> placement, Expectations expect, Reporter report);

  std::vector<SameNodeTiming> measure_same_node(Ranks& ranks, Deadline deadline) const;

  // True when there is no more to do. If the ranks go away first, another call with new ones goes
  // on from there.
  bool measure(Ranks& ranks, Deadline deadline);

  const TimingTable& table() const { return table_; }
  // The bytes that each node has moved since the last call.
  std::map<std::string, TrafficCount> take_payloads();

 private:
  enum class Pass { Screening, Retest };
  struct Round {
    int number = 0;
    std::size_t lane = 0;
  };
  struct Contacts {
    int successes = 0;
    std::vector<std::uint32_t> failed_with;
  };

  void screen(Ranks& ranks, Deadline deadline);
  void run_round(Ranks& ranks, const Round& round, Deadline deadline);
  void make_up(Ranks& ranks, Deadline deadline);
  void retest(Ranks& ranks, Deadline deadline);

  Order order_for(Pass pass) const;
  void run(Ranks& ranks, const Order& order, const std::vector<Match>& matches, Pass pass,
           Deadline deadline);
  void record(const Match& match, const Reply& sender, const Reply& receiver, Pass pass);
  void record_direction(int from, int to, const Reply& sender, const Reply& receiver,
                        PairStatus failure, Pass pass);
  bool is_avoided(std::uint32_t endpoint, std::size_t after_failures) const;

  std::vector<Endpoint> placement_;
  Expectations expect_;
  Reporter report_;
  TimingTable table_;
  // A lane is one rank from each node. Lanes take turns, so that they do not share a node's link.
  std::vector<std::vector<int>> lanes_;
  std::map<int, std::uint32_t> endpoint_of_rank_;
  std::unordered_map<std::uint64_t, std::uint32_t> pair_index_;
  std::vector<Round> rounds_;
  std::size_t next_round_ = 0;
  std::vector<Match> deferred_;
  std::vector<Contacts> contacts_;
  std::set<std::uint32_t> lost_;
  std::map<std::string, TrafficCount> payloads_;
  double usual_MBps_ = 0;
};

}  // namespace fabric_diag

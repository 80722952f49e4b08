// Turns a stress run into the table that the judge reads.
//
// The ranks that join the same two nodes share those nodes' links however they please, so only
// their sum means anything: a row of the table is a route between two nodes. Routes may share links
// too, so the load only screens, and what looks slow is retested alone before it is blamed.
#pragma once

#include <map>

#include "measure/core/controller.hpp"
#include "measure/core/retester.hpp"

namespace fabric_diag {

class Routes {
 public:
  // `standing` are the pairs of `stress group`; empty means that all ranks will meet.
  Routes(const std::vector<Endpoint>& placement, const std::vector<Match>& standing);

  // Only the largest message size so far is judged for speed.
  void record_load(const Samples& samples, int message_bytes);
  std::vector<RetestResult> record_retest(const Samples& samples);
  bool is_confirmed(std::uint32_t pair) const { return histories_[pair].is_confirmed; }
  // Corruption, and failures that a second try has confirmed. Both are final.
  void record_faults(const Samples& samples);
  // These pairs' blame stands, whatever the load shows later.
  void keep_confirmed(const Expectations& expect);

  const TimingTable& table() const { return table_; }
  TimingTable& table() { return table_; }
  int judged_bytes() const { return judged_bytes_; }
  // The ranks that load one of the table's pairs.
  const std::vector<Match>& matches_of(std::uint32_t pair) const;
  std::vector<SameNodeTiming> same_node() const;

 private:
  using Sites = std::pair<int, int>;  // the lower first
  struct Route {
    std::vector<Match> matches;
    std::uint32_t first_pair = 0;  // in the table; the way back follows it
    bool is_listed = false;
  };
  struct History {
    Sites sites;
    double usual_speed = 0;  // near the best under load
    bool is_confirmed = false;
  };

  Sites sites_of(const Match& match) const;
  std::uint32_t endpoint_of(int rank, std::size_t streams);
  // The pair that the match's sender sends on, which is added if need be.
  std::uint32_t pair_of(const Match& match);
  // By pair of the table, for the routes that all their ranks reported on.
  std::map<std::uint32_t, PairTiming> summed(const Samples& samples);

  const std::vector<Endpoint>& placement_;
  std::vector<int> site_;  // by rank: its node or, if no pair joins two nodes, itself
  TimingTable table_;
  std::vector<History> histories_;  // by pair of the table
  std::map<Sites, Route> by_sites_;
  std::map<std::pair<int, std::size_t>, std::uint32_t> endpoints_;  // by site and streams
  std::map<std::string, SameNodeTiming> same_node_;
  int judged_bytes_ = 0;
};

}  // namespace fabric_diag

// Links that lose packets, as the ranks' own TCP traffic shows them.
#pragma once

#include <deque>

#include "diagnose/watch/job_traffic.hpp"

namespace fabric_diag {

class LossFinder {
 public:
  void take(const SampleRound& round, const JobTraffic& traffic, const WatchTerms& terms,
            EpisodeLog& log);

 private:
  struct LossyPair {
    std::size_t from;
    std::size_t to;
    PeerLoss loss;
  };
  struct LossyRound {
    double began;
    std::vector<LossyPair> pairs;
    std::map<std::size_t, std::uint32_t> timeouts;  // by sender
  };

  void remember(const SampleRound& round, const JobTraffic& traffic);
  // `ends` is one node, or a pair.
  std::optional<Episode> losses_of(const std::vector<std::size_t>& ends, const SampleRound& round,
                                   const WatchTerms& terms) const;

  std::deque<LossyRound> losses_;  // the last few rounds
};

}  // namespace fabric_diag

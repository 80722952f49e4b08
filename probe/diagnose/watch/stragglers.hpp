// The ranks that the others wait for, and why.
#pragma once

#include <optional>

#include "diagnose/watch/episode_log.hpp"

namespace fabric_diag {

class StragglerFinder {
 public:
  explicit StragglerFinder(std::size_t nodes) : suspects_(nodes) {}

  void take(const SampleRound& round, const WatchTerms& terms, EpisodeLog& log);

  // The nodes that have held the others up in the last few samples, and since when.
  std::vector<std::size_t> awaited(double& since) const;

 private:
  struct Suspect {
    Streak streak;
    int with_progress = 0;  // samples in which the others got on all the same
    std::map<Hindrance, int> causes;
    std::map<Hindrance, StragglerFacts> latest;
  };

  std::vector<Suspect> suspects_;  // by node
};

}  // namespace fabric_diag

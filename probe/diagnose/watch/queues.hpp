// Links that have slowed down, as the queue of the ranks' TCP traffic shows them.
#pragma once

#include "diagnose/watch/job_traffic.hpp"

namespace fabric_diag {

class QueueFinder {
 public:
  explicit QueueFinder(std::size_t nodes) : senders_(nodes) {}

  void take(const SampleRound& round, const JobTraffic& traffic, const WatchTerms& terms,
            EpisodeLog& log);

 private:
  // That a queue is there more often than a healthy link would have it.
  struct Doubt {
    double weight = 0;  // the logarithm of the odds
    double began = 0;
    int samples = 0;
    float filled = 0;  // these two are sums
    float sent = 0;

    // `healthy` is the most that a healthy link's queue would be filled. True once it is certain.
    bool add(const SendQueue& queue, double healthy, const SampleRound& round);
  };
  struct Sender {
    float best_rate = 0;
    Doubt against_past;
    Doubt against_peers;
  };

  std::vector<Sender> senders_;
};

}  // namespace fabric_diag

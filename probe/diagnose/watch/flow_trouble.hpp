// Links that slow down or lose packets, as the ranks' own TCP traffic shows them.
#pragma once

#include <deque>
#include <unordered_map>

#include "diagnose/watch/episode_log.hpp"

namespace fabric_diag {

class FlowTroubleFinder {
 public:
  explicit FlowTroubleFinder(std::size_t nodes) : senders_(nodes) {}

  void introduce(std::size_t node, const std::vector<std::string>& addresses);
  void take(const SampleRound& round, const WatchTerms& terms, EpisodeLog& log);

 private:
  struct Sender {
    float best_rate = 0;
    Streak slow;
    float filled = 0;  // these two are summed over that streak
    float sent = 0;
  };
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

  std::optional<std::size_t> node_at(const std::string& address) const;
  void find_queues(const SampleRound& round, const WatchTerms& terms, EpisodeLog& log);
  void remember_losses(const SampleRound& round);
  // `ends` is one node, or a pair.
  std::optional<Episode> losses_of(const std::vector<std::size_t>& ends, const SampleRound& round,
                                   const WatchTerms& terms) const;
  void find_losses(const SampleRound& round, const WatchTerms& terms, EpisodeLog& log);

  std::unordered_map<std::string, std::optional<std::size_t>> nodes_by_address_;
  std::vector<Sender> senders_;
  std::deque<LossyRound> losses_;  // the last few rounds
  float job_rate_ = 0;
  float best_job_rate_ = 0;
};

}  // namespace fabric_diag

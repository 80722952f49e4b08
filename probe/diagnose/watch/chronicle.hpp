// Makes a step's timeline from its nodes' samples, as they come. Its memory does not grow with
// time.
#pragma once

#include <set>

#include "diagnose/watch/charts.hpp"
#include "diagnose/watch/device_trouble.hpp"
#include "diagnose/watch/losses.hpp"
#include "diagnose/watch/queues.hpp"
#include "diagnose/watch/stragglers.hpp"

namespace fabric_diag {

class Chronicle {
 public:
  Chronicle(WatchTerms terms, std::int64_t began);

  void introduce(std::size_t node, const std::vector<std::string>& addresses) {
    traffic_.introduce(node, addresses);
  }
  // `silent` are the nodes that have not even acknowledged a packet since then.
  void take(const SampleRound& round, const std::map<std::size_t, double>& silent = {});

  // For how long no node has shown progress, not counting time in which the job was suspended.
  double still_seconds() const { return still_seconds_; }
  double last_progress() const { return last_progress_; }
  // Those that answer, and on which no rank has ever been found.
  std::vector<std::string> nodes_without_ranks() const;
  // A closer look has shown that the job is stuck. Samples miss a rank that fails before the first,
  // or beside others that live on, so the nodes of those are given.
  void confirm_standstill(const std::set<std::size_t>& with_failed_ranks = {});
  // No counter shows whether the ranks' own messages pass.
  void note_hidden_traffic() { hides_traffic_ = true; }
  bool stands_still() const { return is_stuck_; }
  std::uint64_t news() const { return log_.news() + (hides_traffic_ ? 1 : 0); }

  // Adds what the job was waiting for, if it did not simply complete.
  void end(Ending ending);
  Timeline timeline() const;

 private:
  struct Node {
    std::uint64_t samples = 0;
    bool had_ranks = false;
    std::uint64_t polling_rounds = 0;  // since the last progress
  };

  WatchTerms terms_;
  std::int64_t began_;
  SampleRound last_;
  double last_progress_ = 0;
  double still_seconds_ = 0;
  bool is_stuck_ = false;
  std::uint64_t rounds_ = 0;
  std::uint64_t blind_rounds_ = 0;
  bool hides_traffic_ = false;
  std::vector<Node> nodes_;
  Ending ending_;
  EpisodeLog log_;
  ChartRecorder charts_;
  DeviceTroubleFinder devices_;
  JobTraffic traffic_;
  QueueFinder queues_;
  LossFinder losses_;
  StragglerFinder stragglers_;
};

}  // namespace fabric_diag

// Ports and interfaces that go down, slow down or count errors while a step runs.
#pragma once

#include <deque>

#include "diagnose/watch/episode_log.hpp"

namespace fabric_diag {

class DeviceTroubleFinder {
 public:
  void take(const SampleRound& round, const WatchTerms& terms, EpisodeLog& log);

 private:
  struct Rise {
    double began;
    Counters errors;
  };
  struct Device {
    std::optional<double> down_since;
    std::deque<Rise> rises;  // in the last few samples
  };

  static void take_errors(Device& device, Episode episode, const SampleRound& round,
                          EpisodeLog& log);

  std::map<std::pair<std::size_t, std::string>, Device> devices_;  // by node and name
};

}  // namespace fabric_diag

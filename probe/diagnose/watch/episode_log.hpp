// The episodes of one step, and what the rules that find them share.
#pragma once

#include <map>
#include <tuple>

#include "model/timeline.hpp"

namespace fabric_diag {

struct WatchTerms {
  std::vector<std::string> nodes;
  double interval_seconds = 10;
  double stall_seconds = 300;
  int all_samples = 0;  // if there will be only so few, as in an inspection

  bool is_brief() const { return all_samples > 0; }
  // For how many samples something must hold: `usual`, or most of the few.
  int samples_needed(int usual) const {
    return all_samples == 0 ? usual : (3 * all_samples + 3) / 4;
  }
};

// For how long something has held, forgiving the odd sample in which it did not.
class Streak {
 public:
  void note(bool holds, const SampleRound& round);
  int hits() const { return hits_; }
  double began() const { return began_; }

 private:
  int hits_ = 0;
  int misses_ = 0;
  bool missed_last_ = false;
  double began_ = 0;
};

class EpisodeLog {
 public:
  static constexpr std::size_t kMostEpisodes = 100;

  // It holds until the round's end. One of the same kind, place and cause goes on or comes back,
  // and keeps the facts with which it began.
  void note(Episode episode, const SampleRound& round);
  // Only the last is kept, like its inspection. It goes on under no nodes' names.
  void begin_standstill(Episode episode, const SampleRound& round);
  // Those that have not been noted for a few samples are over.
  void end_round(const SampleRound& round);

  const std::vector<Episode>& episodes() const { return episodes_; }
  std::uint64_t left_out() const { return left_out_; }
  // Rises whenever there is an episode or a node more.
  std::uint64_t news() const { return news_; }

 private:
  using Key = std::tuple<EpisodeKind, std::vector<std::string>, std::string, Hindrance>;
  std::size_t place_for(Episode episode);

  std::vector<Episode> episodes_;
  std::map<Key, std::size_t> places_;  // kMostEpisodes for one that was left out
  std::size_t settled_ = 0;            // those before this place began in earlier rounds
  std::uint64_t left_out_ = 0;
  std::uint64_t news_ = 0;
};

}  // namespace fabric_diag

#include "diagnose/watch/episode_log.hpp"

#include <utility>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kQuietSamplesToEnd = 2.5;

// A switch that restarts does the same to all its nodes at once.
bool is_same_event(const Episode& a, const Episode& b) {
  const bool is_of_node = a.kind == EpisodeKind::PortDown || a.kind == EpisodeKind::LinkDropped ||
                          a.kind == EpisodeKind::Silence;
  return is_of_node && a.kind == b.kind && a.change.device == b.change.device;
}

}  // namespace

void Streak::note(bool holds, const SampleRound& round) {
  if (holds && hits_++ == 0) began_ = round.began;
  if (std::exchange(missed_last_, !holds) && !holds) *this = {};
  if (!holds && hits_ > 0 && 3 * ++misses_ > hits_) *this = {};
}

std::size_t EpisodeLog::place_for(Episode episode) {
  for (std::size_t place = settled_; place < episodes_.size(); ++place) {
    if (!is_same_event(episodes_[place], episode)) continue;
    append(episodes_[place].nodes, std::move(episode.nodes));
    return place;
  }
  // A hang or a lost node at the end matters most, so room is kept for one of each kind.
  const auto is_alike = [&](const Episode& one) { return one.kind == episode.kind; };
  const bool is_first = std::none_of(episodes_.begin(), episodes_.end(), is_alike);
  if (episodes_.size() >= kMostEpisodes - (is_first ? 0 : enum_names(EpisodeKind{}).size())) {
    ++left_out_;
    return kMostEpisodes;
  }
  episode.last_seen = episode.began;
  episodes_.push_back(std::move(episode));
  ++news_;
  return episodes_.size() - 1;
}

void EpisodeLog::note(Episode episode, const SampleRound& round) {
  const double began = episode.began;
  const auto [entry, is_new] = places_.try_emplace(
      {episode.kind, episode.nodes, episode.change.device, episode.straggler.hindrance});
  if (is_new) entry->second = place_for(std::move(episode));
  if (entry->second == kMostEpisodes) return;
  Episode& kept = episodes_[entry->second];
  kept.seconds += round.ended - (kept.is_over ? std::max(began, kept.last_seen) : kept.last_seen);
  kept.last_seen = round.ended;
  kept.is_over = false;
  // What was a phase before may be an endless loop this time.
  if (kept.kind == EpisodeKind::Straggler && began > kept.began &&
      3 * (round.ended - began) > 2 * kept.seconds) {
    kept.began = began;
    ++news_;
  }
}

void EpisodeLog::begin_standstill(Episode episode, const SampleRound& round) {
  note({EpisodeKind::Standstill, {}, episode.began}, round);
  episode.last_seen = round.ended;
  episode.seconds = round.ended - episode.began;
  episodes_.at(places_.at({EpisodeKind::Standstill, {}, "", episode.straggler.hindrance})) =
      std::move(episode);
  ++news_;
}

void EpisodeLog::end_round(const SampleRound& round) {
  settled_ = episodes_.size();
  for (Episode& episode : episodes_) {
    if (round.ended - episode.last_seen > kQuietSamplesToEnd * (round.ended - round.began))
      episode.is_over = true;
  }
}

}  // namespace fabric_diag

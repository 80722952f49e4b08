#include "workflows/watch/node_roll.hpp"

#include <algorithm>

namespace fabric_diag {

NodeRoll::NodeRoll(const std::vector<std::string>& names) {
  for (const std::string& name : names) nodes_.push_back({name});
}

// The message that took the least time tells the most, until the clocks have drifted apart.
void NodeRoll::hear(std::size_t node, double theirs, double now) {
  constexpr double kMostDrift = 1e-4;
  Node& one = nodes_.at(node);
  const double offset = now - theirs;
  one.clock_offset =
      one.heard ? std::min(offset, one.clock_offset + kMostDrift * (now - *one.heard)) : offset;
  one.heard = now;
  one.unanswered = 0;
}

void NodeRoll::note_departure(std::size_t node, Departure departure) {
  Node& one = nodes_.at(node);
  departure.host = one.name;
  departure.seconds += one.clock_offset;
  if (departure.exit != Exit::Unseen) with_failed_ranks_.insert(node);
  if (!one.departure) one.departure = std::move(departure);
}

void NodeRoll::note_loss(std::size_t node, std::optional<double> now) {
  Node& one = nodes_.at(node);
  if (one.has_said_goodbye || one.lost) return;
  one.lost = now ? now : one.heard;
  if (one.lost && !one.departure)
    one.departure = Departure{one.name, *one.lost, 0, Exit::Vanished, 0, false};
}

std::vector<std::string> NodeRoll::unwatched_by(double seconds) const {
  constexpr int kMostUnanswered = 3;
  std::vector<std::string> names;
  for (const Node& one : nodes_) {
    const bool is_mute = one.unanswered > kMostUnanswered && !one.has_said_goodbye;
    const std::optional<double> until = is_mute ? one.heard : one.lost;
    if (one.heard ? until.value_or(seconds) < seconds : seconds > 0) names.push_back(one.name);
  }
  return names;
}

LastWords NodeRoll::last_words() const {
  LastWords words;
  words.has_a_task_failed = !with_failed_ranks_.empty();
  for (const Node& one : nodes_) {
    words.nodes += one.heard ? 1 : 0;
    if (one.departure) words.departures.push_back(*one.departure);
    if (one.departure || !one.has_said_goodbye || !one.heard) continue;
    words.first_success = std::min(words.first_success.value_or(*one.heard), *one.heard);
  }
  return words;
}

}  // namespace fabric_diag

// Which of a step's nodes have called, fallen silent or gone, and when. Times are the step's.
#pragma once

#include <map>
#include <set>

#include "diagnose/watch/ending.hpp"

namespace fabric_diag {

class NodeRoll {
 public:
  explicit NodeRoll(const std::vector<std::string>& names);

  // The node's own clock read `theirs` a moment before `now`.
  void hear(std::size_t node, double theirs, double now);
  void note_question(std::size_t node) { ++nodes_.at(node).unanswered; }
  // Its time is by the node's clock.
  void note_departure(std::size_t node, Departure departure);
  void note_goodbye(std::size_t node) { nodes_.at(node).has_said_goodbye = true; }
  // Its connection has ended, or has been dead since it was last heard.
  void note_loss(std::size_t node, std::optional<double> now);

  // Empty if it never was.
  std::optional<double> last_heard(std::size_t node) const { return nodes_.at(node).heard; }
  // Those that have never called, or were lost or ceased to answer, before that time.
  std::vector<std::string> unwatched_by(double seconds) const;
  const std::set<std::size_t>& with_failed_ranks() const { return with_failed_ranks_; }
  // With the departures and the count of nodes.
  LastWords last_words() const;

 private:
  struct Node {
    std::string name;
    std::optional<double> heard = {};
    double clock_offset = 0;
    int unanswered = 0;
    std::optional<Departure> departure = {};
    std::optional<double> lost = {};
    bool has_said_goodbye = false;
  };

  std::vector<Node> nodes_;
  std::set<std::size_t> with_failed_ranks_;
};

}  // namespace fabric_diag

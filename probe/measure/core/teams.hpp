// Has the ranks of some nodes carry out one experiment together.
#pragma once

#include "measure/core/controller.hpp"

namespace fabric_diag {

// Nodes, each by its first rank.
using TeamNodes = std::vector<int>;

struct TeamSample {
  TeamStatus status = TeamStatus::Untested;
  std::vector<Reading> readings;  // one for each node, if it was timed

  double mean_latency_us() const;
};

class Teams {
 public:
  Teams(Controller& controller, Deadline deadline);

  Controller& controller() const { return controller_; }
  Deadline deadline() const { return deadline_; }
  int ranks() const { return static_cast<int>(controller_.placement().size()); }
  // The first of them, that were dealt to the nodes in turn. Only a team of all nodes can have
  // more.
  int ranks_in_turn() const { return ranks_in_turn_; }
  int nodes() const { return nodes_; }
  TeamNodes all() const;
  const Endpoint& node(int place) const { return controller_.placement()[place]; }

  // With the first `ranks` of the world, as far as they are on these nodes. It hangs if it takes
  // some seconds more than `slow_seconds`.
  TeamSample run(const experiment::Together::Task& task, double seconds, const TeamNodes& places,
                 int ranks, double slow_seconds = 0);

  // False after an order that not all ranks have come back from: they can only be killed.
  bool are_intact() const { return are_intact_; }
  bool can_go_on() const { return are_intact_ && controller_.usable() && !deadline_.passed(); }

 private:
  Controller& controller_;
  Deadline deadline_;
  int nodes_ = 0;
  int ranks_in_turn_ = 0;
  bool are_intact_ = true;
};

}  // namespace fabric_diag

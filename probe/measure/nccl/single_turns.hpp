// NCCL's ranks can neither give up on a late peer nor connect to one quickly. So each turn of an
// order goes to them alone, after an order that only connects its new pairs.
#pragma once

#include <set>

#include "step/ranks.hpp"

namespace fabric_diag {

class SingleTurns : public Ranks {
 public:
  explicit SingleTurns(Ranks& ranks) : ranks_(ranks) {}

  std::vector<std::optional<Reply>> exchange(Order order, Deadline deadline) override;
  bool is_lost(int rank) const override { return ranks_.is_lost(rank); }
  bool usable() const override { return ranks_.usable(); }
  std::vector<Outage> take_outages() override { return ranks_.take_outages(); }

 private:
  using Replies = std::vector<std::optional<Reply>>;

  Replies play_turn(const Order& turn, Deadline deadline);

  Ranks& ranks_;
  std::set<std::pair<int, int>> connected_;
};

}  // namespace fabric_diag

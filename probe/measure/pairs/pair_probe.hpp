// The probe's plan: screen all pairs, follow what stalls, and retest what looks bad.
#pragma once

#include "measure/core/retester.hpp"
#include "measure/pairs/screening.hpp"
#include "measure/pairs/stall_follower.hpp"

namespace fabric_diag {

class PairProbe : private Retestable {
 public:
  using Reporter = std::function<void(std::string activity)>;

  PairProbe(Controller& controller, Lanes lanes, Expectations expect, Reporter report);

  StallFollower& stalls() { return follower_; }

  // Before anything is measured. `add_wiring` may give the table some.
  void wire(const std::function<void(TimingTable&)>& add_wiring);

  // Runs the first round ahead of measure(). It is repeated, so it needs no quiet.
  void warm_up(Deadline deadline) { screening_.warm_up(deadline); }
  std::vector<SameNodeTiming> measure_same_node(Deadline deadline);

  // True when there is no more to do. If the ranks go away first, a call after the controller has
  // new ones goes on from there.
  bool measure(Deadline deadline);

  const TimingTable& table() const { return log_.table(); }

 private:
  TimingTable& retested_table() override { return log_.table(); }
  bool goes_on() const override { return controller_.usable(); }
  bool can_retest(std::uint32_t pair) const override;
  std::vector<RetestResult> retest(const Retests& batch, bool is_long, Deadline deadline) override;
  std::size_t retests_in_a_turn(const Retests& batch) const;

  Controller& controller_;
  Reporter report_;
  PairLog log_;
  Screening screening_;
  StallFollower follower_;
  Retester retester_;
  std::set<std::uint32_t> retested_;
  std::set<std::uint32_t> missed_;  // in a retest
};

}  // namespace fabric_diag

// Keeps the ranks under load, pass after pass, and retests between passes what looks slow.
#pragma once

#include <functional>
#include <set>

#include "measure/stress/routes.hpp"
#include "measure/stress/tally.hpp"

namespace fabric_diag {

// A site's expected bandwidth, and a link's own rate, say nothing about smaller messages.
inline constexpr int kLinkFillingBytes = 1 << 20;

class StressRun : private Retestable {
 public:
  struct Listeners {
    std::function<void(const std::string& text)> print;
    std::function<void(std::string activity)> show;
    std::function<void()> pass_ended;
  };

  StressRun(Controller& controller, StressSettings settings, Expectations expect,
            Listeners listeners);

  // Until the passes or the time are used up, no pair works, or the ranks go away.
  void run();

  TimingTable table() const;
  std::vector<SameNodeTiming> same_node() const { return routes_.same_node(); }
  bool filled_links() const;
  // Before the first retests have ended, something looks slow.
  bool is_undecided() const;

 private:
  struct RankState {
    bool last_worked = false;
    int own_failures = 0;  // in a row, with peers whose last exchange had worked
  };

  Expectations expectations() const { return filled_links() ? expect_ : Expectations(); }
  bool is_out(int rank) const;

  bool run_pass(int pass, Deadline end);
  Samples load(Order order, int round);

  TimingTable& retested_table() override { return routes_.table(); }
  bool goes_on() const override { return controller_.usable(); }
  bool can_retest(std::uint32_t pair) const override;
  std::vector<RetestResult> retest(const Retests& batch, bool is_long, Deadline deadline) override;

  Order order_for(int message_bytes, double seconds) const;
  Samples exchange(const Order& order);
  Samples exchange_or_confirm_failure(const Order& order);
  void note_contacts(const Samples& samples);

  Controller& controller_;
  const std::vector<Endpoint>& placement_;
  StressSettings settings_;
  Expectations expect_;
  Listeners listeners_;
  Routes routes_;
  Tally tally_;
  std::vector<RankState> states_;
  std::set<std::pair<int, int>> failed_;
  float slowest_MBps_ = 0;   // under the latest load
  double step_seconds_ = 0;  // what the latest load really took
  bool has_retested_ = false;
};

}  // namespace fabric_diag

// A first, short look at every pair, in rounds in which all nodes are at work.
#pragma once

#include <set>

#include "measure/pairs/cable_plan.hpp"
#include "measure/pairs/crowding.hpp"
#include "measure/pairs/pair_log.hpp"

namespace fabric_diag {

inline constexpr double kScreeningStreamSeconds = 0.010;
inline constexpr double kScreeningPatienceSeconds = 0.75;

class Screening {
 public:
  Screening(Controller& controller, PairLog& log, Lanes lanes);

  // Once the table has its wiring.
  void plan_cables();
  void warm_up(Deadline deadline);
  // No order is given after `end`.
  void plan_for(Deadline end);
  // Gives the next order, without these ranks. False if there is none left.
  bool advance(const std::set<int>& stalling, Deadline deadline);

  // With what has been learnt of the links.
  const experiment::Transfer& transfer() const { return transfer_; }
  // How many matches the CPUs can carry at once.
  std::size_t most_matches() const;

 private:
  void calibrate(Deadline deadline);
  void run_rounds(std::size_t lane, const std::set<int>& stalling, Deadline deadline);
  bool make_up(const std::set<int>& stalling);
  bool is_planned(std::size_t place) const { return place - kFirstPlanned < plan_.rounds.size(); }
  Schedule schedule_for(const std::vector<int>& lane, std::size_t first, std::size_t count,
                        const std::set<int>& stalling);
  int affordable_waves() const;
  std::size_t pairs_left() const;
  double seconds_a_round() const;
  Samples screen(const Order& order, Deadline deadline);
  bool is_avoided(int rank, const std::set<int>& stalling, std::size_t after_failures) const;

  Controller& controller_;
  PairLog& log_;
  Lanes lanes_;
  // Of the circle. The plan's take the places from kFirstPlanned on.
  std::vector<int> rounds_;
  CablePlan plan_;
  static constexpr std::size_t kFirstPlanned = 1;
  std::vector<std::size_t> rounds_done_;  // by lane
  std::size_t rounds_an_order_ = 1;
  double seconds_a_wave_ = 0;  // as they really take
  Deadline end_ = Deadline::in(0);
  std::size_t most_pairs_ = 0;
  std::vector<Match> deferred_;
  experiment::Transfer transfer_;
  Crowding crowding_;
  bool is_calibrated_ = false;
};

}  // namespace fabric_diag

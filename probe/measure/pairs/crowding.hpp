// A whole round at once may measure the CPUs that virtual nodes share, or a thin uplink, and hide a
// slow pair. Such a round is dealt into waves that take turns.
#pragma once

#include <cstddef>

namespace fabric_diag {

struct RoundFigures {
  std::size_t pairs = 0;  // in a round
  double bandwidth_MBps = 0;
  double low_MBps = 0;  // the lower quartile; the others are medians
  double preempted = 0;
};

class Crowding {
 public:
  // What a good pair reached with no other running.
  void set_alone_MBps(double rate) { alone_MBps_ = rate; }
  int waves() const { return waves_; }
  bool shares_links() const { return waves_for_links_ > 1; }
  bool shares_cpus() const { return shares_cpus_ && waves_ > 1; }

  // Adjusts the waves. False if the rounds were so crowded that they should be run again. Shared
  // links get no more waves than the budget can afford.
  bool accept(const RoundFigures& round, int affordable_waves);

 private:
  bool accept_links(const RoundFigures& round, int most_waves);
  bool accept_cpus(const RoundFigures& round, int most_waves);

  double alone_MBps_ = 0;
  int waves_ = 1;
  bool shares_cpus_ = false;
  int easy_rounds_ = 0;
  int easy_rounds_to_relax_ = 2;
  int waves_for_links_ = 1;
  int waves_before_trial_ = 0;  // 0: none is under way
  double MBps_before_trial_ = 0;
  bool waves_help_links_ = true;
};

}  // namespace fabric_diag

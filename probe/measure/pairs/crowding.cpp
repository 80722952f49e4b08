#include "measure/pairs/crowding.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "diagnose/timings/comparison.hpp"

namespace fabric_diag {

bool Crowding::accept(const RoundFigures& round, int affordable_waves) {
  constexpr int kMostWaves = 16;
  if (alone_MBps_ <= 0 || round.bandwidth_MBps <= 0) return true;
  const int most = std::clamp(static_cast<int>(round.pairs / 2), 1, kMostWaves);
  return accept_cpus(round, most) && accept_links(round, std::min(most, affordable_waves));
}

// Pairs may also be slower than the best by nature. The same rounds in more waves tell which.
bool Crowding::accept_links(const RoundFigures& round, int most_waves) {
  if (const int before = std::exchange(waves_before_trial_, 0); before > 0) {
    waves_help_links_ = round.low_MBps > 1.1 * MBps_before_trial_;
    if (!waves_help_links_) waves_ = waves_for_links_ = before;
  }
  const double share = round.low_MBps / alone_MBps_;
  if (!waves_help_links_ || share >= kPoorBandwidthShare || round.preempted >= 0.1 ||
      waves_ >= most_waves) {
    return true;
  }
  waves_before_trial_ = waves_;
  MBps_before_trial_ = round.low_MBps;
  const double wanted = std::min<double>(std::ceil(0.95 * waves_ / share), most_waves);
  waves_ = waves_for_links_ = static_cast<int>(wanted);
  return false;
}

bool Crowding::accept_cpus(const RoundFigures& round, int most_waves) {
  const double share = round.bandwidth_MBps / alone_MBps_;
  // Pairs that share an uplink are slow together too, but their ranks do not wait for a CPU.
  const bool crowded = share < (waves_ > 1 ? 0.93 : 0.9) && round.preempted > 0.5;
  if (!crowded) {
    easy_rounds_ = round.preempted <= 0.2 ? easy_rounds_ + 1 : 0;
    if (easy_rounds_ >= easy_rounds_to_relax_ && waves_ > waves_for_links_) {
      easy_rounds_to_relax_ *= 2;
      --waves_;
      easy_rounds_ = 0;
    }
    return true;
  }
  easy_rounds_ = 0;
  shares_cpus_ = true;
  if (waves_ >= most_waves) return true;
  // Once there are waves, a very poor round is more likely a passing stall.
  const int wanted =
      waves_ > 1 ? waves_ + 1 : static_cast<int>(std::ceil(1 / std::max(share, 0.25)));
  waves_ = std::min(most_waves, wanted);
  return share >= 0.85;
}

}  // namespace fabric_diag

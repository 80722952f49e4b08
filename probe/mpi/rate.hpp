// The rate of a stream, from the times at which its pieces were seen to have arrived.
#pragma once

#include <algorithm>
#include <vector>

namespace fabric_diag {

struct Arrival {
  double bytes = 0;  // so far
  double seconds = 0;
};

// A receiver that is kept off its CPU sees an arrival late, never early, so the true line of time
// against bytes runs below all the points. This is the slope of their lower convex hull past the
// middle, in bytes a second. The hull starts at `free_bytes`, which took no time.
inline double hull_rate(const std::vector<Arrival>& arrivals, double free_bytes) {
  const auto slope = [](const Arrival& from, const Arrival& to) {
    return (to.seconds - from.seconds) / (to.bytes - from.bytes);
  };
  std::vector<Arrival> hull{{std::min(free_bytes, arrivals.back().bytes / 3), 0}};
  for (const Arrival& next : arrivals) {
    if (next.bytes <= hull.front().bytes) continue;
    while (hull.size() >= 2 &&
           slope(hull[hull.size() - 2], hull.back()) >= slope(hull.back(), next)) {
      hull.pop_back();
    }
    hull.push_back(next);
  }
  std::size_t end = 1;
  while (hull[end].bytes < 0.6 * hull.back().bytes) ++end;
  return 1 / slope(hull[end - 1], hull[end]);
}

// A traffic shaper lets a stream's first bytes through at once. The hull leaves that out when the
// receiver sees it happen, but not when it is late, and too high a rate would hide a fault. So the
// size of the burst is learned from the streams that did show it.
class RateGauge {
 public:
  double steady_rate(const std::vector<Arrival>& arrivals) {
    const double plain = hull_rate(arrivals, 0);
    double ahead = 0;
    for (const Arrival& one : arrivals) ahead = std::max(ahead, one.bytes - plain * one.seconds);
    if (bursts_.size() < kStreamsRemembered) {
      bursts_.insert(std::lower_bound(bursts_.begin(), bursts_.end(), ahead), ahead);
    }
    return hull_rate(arrivals, std::min(bursts_[bursts_.size() * 5 / 6], kLargestBurstBytes));
  }

 private:
  static constexpr std::size_t kStreamsRemembered = 64;
  static constexpr double kLargestBurstBytes = 128 << 10;
  std::vector<double> bursts_;  // sorted
};

}  // namespace fabric_diag

// The rate of a stream, from the times at which its pieces were seen to have arrived.
#pragma once

#include <algorithm>
#include <vector>

namespace fabric_diag {

struct Arrival {
  double bytes = 0;  // so far
  double seconds = 0;
};

inline double seconds_per_byte(const Arrival& from, const Arrival& to) {
  return (to.seconds - from.seconds) / (to.bytes - from.bytes);
}

// A receiver that is kept off its CPU sees an arrival late, never early, so the true line of time
// against bytes runs below all the points.
inline std::vector<Arrival> lower_hull(const std::vector<Arrival>& arrivals) {
  std::vector<Arrival> hull{{0, 0}};
  for (const Arrival& next : arrivals) {
    while (hull.size() >= 2 && seconds_per_byte(hull[hull.size() - 2], hull.back()) >=
                                   seconds_per_byte(hull.back(), next)) {
      hull.pop_back();
    }
    hull.push_back(next);
  }
  return hull;
}

// In bytes a second: the slope of the hull past its middle, which leaves out an opening burst.
inline double steady_rate(const std::vector<Arrival>& arrivals) {
  // What a traffic shaper lets through at once: a typical bucket, and one offloaded segment.
  constexpr double kLargestBurstBytes = 128 << 10;
  const std::vector<Arrival> hull = lower_hull(arrivals);
  std::size_t end = 1;
  while (hull.at(end).bytes < 0.6 * hull.back().bytes) ++end;

  // A receiver that was away for long may have missed such a burst. Too low a rate is retested,
  // whereas too high a one would hide a fault.
  double longest_gap = arrivals.front().seconds;
  for (std::size_t i = 1; i < arrivals.size() && arrivals[i].bytes <= hull[end].bytes; ++i) {
    longest_gap = std::max(longest_gap, arrivals[i].seconds - arrivals[i - 1].seconds);
  }
  Arrival from = hull[end - 1];
  if (longest_gap > 0.2 * hull[end].seconds) {
    from.bytes = std::max(from.bytes, std::min(kLargestBurstBytes, hull[end].bytes / 3));
  }
  return 1 / seconds_per_byte(from, hull[end]);
}

}  // namespace fabric_diag

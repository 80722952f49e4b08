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
// middle, in bytes a second.
//
// A traffic shaper lets a stream's first bytes through at once. The hull leaves that burst out when
// the receiver sees it happen. For when it is late, the hull starts at `burst_bytes`.
inline double steady_rate(const std::vector<Arrival>& arrivals, double burst_bytes) {
  const auto slope = [](const Arrival& from, const Arrival& to) {
    return (to.seconds - from.seconds) / (to.bytes - from.bytes);
  };
  std::vector<Arrival> hull{{std::min(burst_bytes, arrivals.back().bytes / 3), 0}};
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

// How far the stream got ahead of its steady rate.
inline double burst_bytes_of(const std::vector<Arrival>& arrivals, double rate) {
  double ahead = 0;
  for (const Arrival& one : arrivals) ahead = std::max(ahead, one.bytes - rate * one.seconds);
  return ahead;
}

}  // namespace fabric_diag

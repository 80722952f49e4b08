// The rate of a stream, from the times at which its pieces were seen to have arrived.
#pragma once

#include <vector>

namespace fabric_diag {

struct Arrival {
  double bytes = 0;  // so far
  double seconds = 0;
};

// A receiver that is kept off its CPU sees an arrival late, never early, so the true line of time
// against bytes runs below all the points. This is the slope of their lower convex hull past the
// middle, which also leaves out a shaper's opening burst. In bytes a second.
inline double steady_rate(const std::vector<Arrival>& arrivals) {
  std::vector<Arrival> hull{{0, 0}};
  const auto slope = [](const Arrival& from, const Arrival& to) {
    return (to.seconds - from.seconds) / (to.bytes - from.bytes);
  };
  for (const Arrival& next : arrivals) {
    while (hull.size() >= 2 &&
           slope(hull[hull.size() - 2], hull.back()) >= slope(hull.back(), next)) {
      hull.pop_back();
    }
    hull.push_back(next);
  }
  for (std::size_t end = 1; end < hull.size(); ++end) {
    if (hull[end].bytes >= 0.6 * hull.back().bytes) return 1 / slope(hull[end - 1], hull[end]);
  }
  return 0;
}

}  // namespace fabric_diag

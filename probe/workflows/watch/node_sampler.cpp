#include "workflows/watch/node_sampler.hpp"

#include <thread>
#include <utility>

#include "collect/running/memory.hpp"

namespace fabric_diag {

NodeSample NodeSampler::take() {
  constexpr double kDigestsPerStall = 4;
  NodeSample sample = summary_.of(meter_.read());
  if (sample.progressed || sample.ranks == 0) {
    digest_.reset();
    next_digest_ = Deadline::in(stall_seconds_ / kDigestsPerStall);
  } else if (next_digest_.passed()) {
    // Ranks may still be passing messages within the node. It is too costly to ask every time.
    const auto before = std::exchange(digest_, shared_memory_digest(meter_.tasks()));
    sample.progressed = before && digest_ && before != digest_;
    next_digest_ = Deadline::in(stall_seconds_ / kDigestsPerStall);
  }
  return sample;
}

SampleSeries sample_for_window(const StepOnNode& step, double window_seconds) {
  // The kernel's split of CPU time is too coarse for less.
  constexpr double kShortestSampleSeconds = 0.25;
  constexpr int kMostSamples = 8;
  const int count =
      std::clamp(static_cast<int>(window_seconds / kShortestSampleSeconds), 1, kMostSamples);
  const double interval = window_seconds / count;
  NodeSampler sampler(step, interval, 8 * window_seconds);
  NodeMeter& meter = sampler.meter();
  SampleSeries series{meter.addresses(), {}};
  sampler.take();
  for (int i = 0; i < count; ++i) {
    for (const Deadline due = Deadline::in(interval); !due.passed();) {
      std::this_thread::sleep_for(std::chrono::duration<double>(
          std::min(due.seconds_left(), meter.next_glance().seconds_left())));
      if (meter.next_glance().passed()) meter.glance();
    }
    series.samples.push_back(sampler.take());
  }
  return series;
}

}  // namespace fabric_diag

// Takes a node's samples, for `watch` and for `inspect`.
#pragma once

#include "collect/meters/node_meter.hpp"
#include "diagnose/watch/summary.hpp"

namespace fabric_diag {

class NodeSampler {
 public:
  NodeSampler(StepOnNode step, double interval_seconds, double stall_seconds)
      : meter_(std::move(step), interval_seconds), stall_seconds_(stall_seconds) {}

  NodeMeter& meter() { return meter_; }
  NodeSample take();

 private:
  NodeMeter meter_;
  NodeSummary summary_;
  double stall_seconds_;
  std::optional<std::size_t> digest_;
  Deadline next_digest_ = Deadline::in(0);
};

// Returns after the window.
SampleSeries sample_for_window(const StepOnNode& step, double window_seconds);

}  // namespace fabric_diag

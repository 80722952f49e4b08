// Has the ranks carry out orders, and turns their replies into samples. Whatever is measured, by
// the probe, its retests or `stress`, goes through here.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/probe_run.hpp"
#include "step/ranks.hpp"

namespace fabric_diag {

// What both ranks saw of one match.
struct Sample {
  Match match;
  double started_seconds = 0;  // monotonic
  Reading sender;
  Reading receiver;

  Progress progress() const { return std::max(sender.progress, receiver.progress); }
  bool is_complete() const { return progress() == Progress::Complete; }
  // A rank was late, frozen or dead, which says nothing about the fabric.
  bool is_missed() const { return progress() == Progress::Missed; }
  // Never Corrupt, which is for one direction.
  PairStatus status() const;
  // The shares of the time in which the two ranks had no CPU, added.
  double pings_preempted() const;
  double stream_preempted() const;
};
using Samples = std::vector<Sample>;

// The bytes that each node has exchanged with others.
using Payloads = std::map<std::string, TrafficCount>;

class Controller {
 public:
  // `placement` has every rank, in the order of the world.
  Controller(Ranks& ranks, std::vector<Endpoint> placement);

  // These take over from ranks that have gone.
  void attach(Ranks& ranks) { ranks_ = &ranks; }
  Ranks& ranks() const { return *ranks_; }
  bool usable() const { return ranks_->usable(); }
  bool is_lost(int rank) const { return ranks_->is_lost(rank); }
  const std::vector<Endpoint>& placement() const { return placement_; }

  // One sample for each of the order's matches, in the same order.
  Samples run(const Order& order, Deadline deadline);

  const Payloads& payloads() const { return payloads_; }
  Payloads take_payloads() { return std::exchange(payloads_, {}); }

 private:
  void count_payload(int from, int to, const Reading& reading);

  Ranks* ranks_;
  std::vector<Endpoint> placement_;
  bool spans_nodes_;
  Payloads payloads_;
};

}  // namespace fabric_diag

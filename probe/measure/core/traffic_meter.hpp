// Reads the nodes' counters around a measurement, to show which devices carried it.
#pragma once

#include "measure/core/controller.hpp"
#include "step/agents.hpp"

namespace fabric_diag {

class TrafficMeter {
 public:
  // What the controller has moved so far is the warm-up, which began after `idle`.
  TrafficMeter(Agents& agents, Controller& controller, NodeCounters idle, Deadline deadline)
      : agents_(agents),
        controller_(controller),
        idle_(std::move(idle)),
        warm_up_(controller.take_payloads()),
        before_(agents.sample_counters(deadline)) {}

  std::vector<NodeTraffic> read(Deadline deadline) {
    const NodeCounters after = agents_.sample_counters(deadline);
    std::vector<NodeTraffic> traffic;
    for (const auto& [host, payload] : controller_.payloads()) {
      if (idle_.count(host) == 0 || before_.count(host) == 0 || after.count(host) == 0) continue;
      traffic.push_back(
          {host, payload, idle_.at(host), before_.at(host), after.at(host), warm_up_[host]});
    }
    return traffic;
  }

 private:
  Agents& agents_;
  Controller& controller_;
  NodeCounters idle_;
  Payloads warm_up_;
  NodeCounters before_;
};

}  // namespace fabric_diag

// Samples of a healthy job, which a test then spoils.
#pragma once

#include <functional>

#include "diagnose/watch/chronicle.hpp"

namespace fabric_diag {

inline std::string made_up_address(std::size_t node) {
  return "10.0.0." + std::to_string(node + 1);
}

// It computes 80% of the time, and sends its neighbour 100 MB/s.
inline NodeSample healthy_sample(std::size_t node, std::size_t nodes) {
  NodeSample sample;
  sample.ranks = 1;
  sample.has_mpi = sample.progressed = true;
  sample.working = 0.8F;
  sample.typical = sample.busiest = {static_cast<int>(node), 0.8F, 0.2F, 0, Rest::Timer};
  sample.busiest_for = 1 << 30;
  sample.cpus.rank = static_cast<int>(node);
  sample.links.tcp_sent = sample.links.tcp_received = 1e8;
  sample.links.queue = {"fab0", made_up_address((node + 1) % nodes), 8, 0, 1e8, 1e8, 1.25e9};
  return sample;
}

class MadeUpRun {
 public:
  explicit MadeUpRun(const WatchTerms& terms) : chronicle(terms, 1'900'000'000), terms_(terms) {
    for (std::size_t node = 0; node < terms.nodes.size(); ++node) {
      chronicle.introduce(node, {made_up_address(node), "172.17.0.1"});
      healthy_.nodes.emplace_back(healthy_sample(node, terms.nodes.size()));
    }
  }

  // `spoil` gets each node's number, from 1, and its sample.
  MadeUpRun& play(int samples, const std::function<void(int, NodeSample&)>& spoil = {}) {
    for (int i = 0; i < samples; ++i) {
      healthy_.began = healthy_.ended;
      healthy_.ended += terms_.interval_seconds;
      round_ = healthy_;
      for (std::size_t node = 0; node < round_.nodes.size() && spoil; ++node) {
        if (auto& sample = round_.nodes[node]) spoil(static_cast<int>(node) + 1, *sample);
      }
      chronicle.take(round_);
    }
    return *this;
  }

  Chronicle chronicle;

 private:
  WatchTerms terms_;
  SampleRound healthy_;
  SampleRound round_;
};

}  // namespace fabric_diag

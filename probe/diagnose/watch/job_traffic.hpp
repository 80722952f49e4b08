// The ranks' TCP traffic as a whole: whose the addresses are, and how much has passed.
#pragma once

#include <unordered_map>

#include "diagnose/watch/episode_log.hpp"

namespace fabric_diag {

class JobTraffic {
 public:
  void introduce(std::size_t node, const std::vector<std::string>& addresses) {
    for (const std::string& address : addresses) {
      const auto [entry, is_new] = nodes_by_address_.try_emplace(address, node);
      if (!is_new && entry->second != node) entry->second.reset();
    }
  }

  // Empty for an address that no node has, or several.
  std::optional<std::size_t> node_at(const std::string& address) const {
    const auto found = nodes_by_address_.find(address);
    return found == nodes_by_address_.end() ? std::nullopt : found->second;
  }

  void take(const SampleRound& round, const WatchTerms& terms) {
    rate_ = 0;
    float usual_rate = 0;
    for (const auto& node : round.nodes) {
      rate_ += node ? node->links.tcp_sent : 0;
      usual_rate += node ? node->links.queue.usual_sent : 0;
    }
    best_rate_ = std::max({best_rate_, rate_, terms.is_brief() ? usual_rate : 0});
  }

  void add_rates(FlowFacts& facts) const {
    facts.job_rate = rate_;
    facts.best_job_rate = best_rate_;
  }

 private:
  std::unordered_map<std::string, std::optional<std::size_t>> nodes_by_address_;
  float rate_ = 0;
  float best_rate_ = 0;
};

}  // namespace fabric_diag

// Drains a node, unless that would put too many out of service.
#pragma once

#include "model/finding.hpp"
#include "prolog/cluster.hpp"
#include "prolog/watchdog.hpp"

namespace fabric_diag {

std::size_t drain_cap(const PrologConfig& config, std::size_t cluster_nodes);

// One line, which starts with kReasonMark and names the finding.
std::string drain_reason(const Finding& finding);

struct DrainResult {
  bool drained = false;
  std::string account;  // for the log
};

// `allow` is told how many seconds the next part may take.
DrainResult drain_within_cap(
    const Cluster& cluster, const std::string& node, const std::string& reason,
    const PrologConfig& config, const std::function<void(double)>& allow = [](double) {});

// For a node's own check, which leaves it to `verify` while that tests it.
DrainResult drain_from_hook(const std::string& node, const std::string& reason,
                            const PrologConfig& config, const Leash& leash);

}  // namespace fabric_diag

// Boils a node's readings down to what its step's watcher needs, whatever the number of ranks.
#pragma once

#include <map>

#include "model/node_sample.hpp"

namespace fabric_diag {

// The share of its time that a rank has something of its own to do.
float load_of(const RankPace& pace);

class NodeSummary {
 public:
  NodeSample of(const NodeReading& reading);

 private:
  std::map<int, int> busiest_for_;  // by rank
};

}  // namespace fabric_diag

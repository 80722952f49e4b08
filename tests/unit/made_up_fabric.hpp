#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/finding.hpp"
#include "model/timings.hpp"
#include "support/text.hpp"

namespace fabric_diag {

// Nodes n0, n1, ... at 12,000 MB/s and 1 us, with faults to plant.
class MadeUpFabric {
 public:
  using Pairs = std::function<bool(int src, int dst)>;

  explicit MadeUpFabric(int nodes, int per_leaf = 0) {
    for (int node = 0; node < nodes; ++node) {
      placement.push_back({node, "n" + std::to_string(node), {}, ""});
      if (per_leaf > 0)
        placement.back().switches = {"spine", "leaf" + std::to_string(node / per_leaf)};
    }
  }

  void slow_down(const Pairs& pairs, float share) { slowdowns_.emplace_back(pairs, share); }
  void delay(const Pairs& pairs, float factor) { delays_.emplace_back(pairs, factor); }
  float bandwidth_MBps(int src, int dst) const { return 12000 * product(slowdowns_, src, dst); }
  float latency_us(int src, int dst) const { return product(delays_, src, dst); }

  std::vector<Endpoint> placement;

 private:
  using Factors = std::vector<std::pair<Pairs, float>>;
  static float product(const Factors& factors, int src, int dst) {
    float all = 1;
    for (const auto& [pairs, factor] : factors) all *= pairs(src, dst) ? factor : 1;
    return all;
  }

  Factors slowdowns_;
  Factors delays_;
};

// The warnings and faults, each as "slow-pair n1,n2".
inline std::vector<std::string> accusations(const Findings& findings) {
  std::vector<std::string> lines;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::Note) continue;
    lines.push_back(std::string(name_of(finding.id)) + " " + join(finding.nodes, ","));
  }
  return lines;
}

}  // namespace fabric_diag

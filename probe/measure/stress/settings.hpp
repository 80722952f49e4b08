#pragma once

#include <vector>

#include "mpi/protocol.hpp"

namespace fabric_diag {

inline constexpr int kSmallestFloodBytes = 16384;

struct StressSettings {
  bool floods = true;  // else it bounces
  int group = 2;
  std::vector<int> sizes;   // in bytes, rising
  double step_seconds = 1;  // for each size, or each round of pairs
  int passes = -1;          // -1: no limit
  double minutes = -1;      // zero or less: no limit
  bool csv = false;
  bool verbose = false;
};

}  // namespace fabric_diag

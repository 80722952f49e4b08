// Timings that come back from a file, which anybody may have edited.
#pragma once

#include <limits>
#include <stdexcept>

#include "model/probe_run.hpp"

namespace fabric_diag {

template <class Field>
Field saved_number(double number) {
  if (number < 0 || number > std::numeric_limits<Field>::max()) {
    throw std::runtime_error("a pair has a number that is out of range");
  }
  return static_cast<Field>(number);
}

// Whoever judges or shows a table takes its indexes on trust.
inline void check_pair_ends(const TimingTable& table) {
  const auto check = [&](const auto& pair) {
    if (pair.src >= table.endpoints.size() || pair.dst >= table.endpoints.size()) {
      throw std::runtime_error("a pair names a node that the table lacks");
    }
  };
  for (const PairTiming& pair : table.pairs) check(pair);
  for (const Heartbeat& heartbeat : table.heartbeats) check(heartbeat);
}

inline void check_pair_ends(const ProbeRun& run) {
  check_pair_ends(run.timings);
  for (const RailRun& rail : run.rails) check_pair_ends(rail.timings);
  for (const GpuRun& gpu : run.gpus) check_pair_ends(gpu.timings);
}

}  // namespace fabric_diag

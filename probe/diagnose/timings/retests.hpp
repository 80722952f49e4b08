// Chooses what the probe measures again before anything is blamed.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "diagnose/timings/comparison.hpp"

namespace fabric_diag {

struct Retests {
  Symptom symptom = Symptom::LowBandwidth;
  std::vector<std::uint32_t> pairs;  // indexes into the table; empty when all is decided
  double normal_MBps = 0;            // that the first is held to
};

using PairFilter = std::function<bool(std::uint32_t pair)>;

enum class RetestScope {
  Begun,  // only suspects that a retest has failed to clear, and nodes if they are few
  Suspects,
  Borderline,  // spare places go to the lowest of the normal pairs that have had no retest
};

// Up to `width` pairs that share no node and no known cable or uplink. The deciding retests come
// alone, since unknown links may be shared.
Retests next_retests(const Comparison& comparison, std::size_t width, const PairFilter& can_retest,
                     RetestScope scope = RetestScope::Suspects);

}  // namespace fabric_diag

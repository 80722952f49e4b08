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
};

using PairFilter = std::function<bool(std::uint32_t pair)>;

// Up to `width` pairs that share no node and no known uplink. A pair's deciding retest comes alone,
// since unknown links may be shared.
Retests next_retests(const Comparison& comparison, std::size_t width, const PairFilter& can_retest);

// A short measurement of a slow pair can come out almost normal. These are the lowest of the normal
// ones that have had no retest.
Retests borderline_retests(const Comparison& comparison, std::size_t width,
                           const PairFilter& can_retest);

}  // namespace fabric_diag

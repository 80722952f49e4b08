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

// Whether spare places go to the lowest of the normal pairs that have had no retest.
enum class SecondLooks { No, Yes };

// Up to `width` pairs that share no node and no known uplink. A pair's deciding retest comes alone,
// since unknown links may be shared.
Retests next_retests(const Comparison& comparison, std::size_t width, const PairFilter& can_retest,
                     SecondLooks second_looks = SecondLooks::No);

}  // namespace fabric_diag

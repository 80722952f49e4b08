// Chooses what the probe measures again before anything is blamed.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "model/config.hpp"
#include "model/timings.hpp"

namespace fabric_diag {

// Up to `width` pairs, as indexes into the table, that share no node and no known uplink. A pair's
// deciding retest comes alone, since unknown links may be shared. Empty when all is decided.
std::vector<std::uint32_t> next_retests(const TimingTable& table, const Expectations& expect,
                                        std::size_t width,
                                        const std::set<std::uint32_t>& lost_endpoints);

}  // namespace fabric_diag

#pragma once

#include <future>

#include "model/timings.hpp"

namespace fabric_diag {

// Does both, on two threads if the table is large enough to repay that and one can be had.
template <class One, class Other>
void side_by_side(const TimingTable& table, One one, Other other) {
  constexpr std::size_t kManyPairs = 50'000;
  const std::launch threaded =
      table.pairs.size() >= kManyPairs ? std::launch::async : std::launch();
  std::future<void> first = std::async(threaded | std::launch::deferred, one);
  other();
  first.get();
}

}  // namespace fabric_diag

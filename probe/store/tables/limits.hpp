#pragma once

#include <cstddef>
#include <cstdint>

namespace fabric_diag {

// All pairs of 10,000 nodes take half of the rows and a third of the bytes.
struct TableLimits {
  std::uint64_t bytes = std::uint64_t{32} << 30;
  std::size_t rows = 200'000'000;
  std::size_t endpoints = 262'144;  // nodes, or ranks where the table has them
};

}  // namespace fabric_diag

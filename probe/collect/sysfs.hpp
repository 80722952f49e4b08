// Small readers that the collectors share. What cannot be read is zero or empty.
#pragma once

#include "model/devices.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// Decimal, or hexadecimal after "0x". Negative values, which mean "unknown", give zero.
int read_integer(const Path& path);

// The number that a file such as "16.0 GT/s PCIe" starts with.
double read_leading_number(const Path& path);

// The counters of these names in `folder`, leaving out those that hold no number.
Counters read_counters(const Path& folder, const std::vector<std::string>& names);

// Up to `bytes` from the start of a regular file.
std::string read_start(const Path& path, std::size_t bytes);

// Absolute and without links; empty if it does not exist.
Path real_path(const Path& path);

bool is_plain_file(const Path& path);

}  // namespace fabric_diag

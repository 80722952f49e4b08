// The memory of another process of this user.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "collect/running/tasks.hpp"

namespace fabric_diag {

struct MappedRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool is_code = false;
  bool is_shared = false;
  std::string_view path;
};

// In the order of their addresses.
void for_each_mapping(pid_t pid, const std::function<void(const MappedRange&)>& visit);

// Changes with every message that passes through the memory that a few of these tasks share, which
// no counter shows. Nothing of the content is kept. Empty for a single task, or if the kernel would
// not let a debugger read it either.
std::optional<std::size_t> shared_memory_digest(const std::vector<RunningTask>& tasks);

}  // namespace fabric_diag

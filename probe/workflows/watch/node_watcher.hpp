// Watches a step's part of one node, as the user, and answers the step's watcher.
#pragma once

#include "model/timeline.hpp"

namespace fabric_diag {

// Of the inspection at a standstill.
inline constexpr double kLookWindowSeconds = 1;

// Standard input tells of tasks that fail, and ends after the last. Returns then, or when the
// step's watcher has gone. `address` is that of srun's machine.
void watch_node(const WatchContact& contact, const std::string& address, const std::string& node);

}  // namespace fabric_diag

// The slurmd of this node.
#pragma once

#include <sys/types.h>

#include <optional>

#include "model/snapshot.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// Only a process of root's counts, because anyone can give a program that name.
std::optional<pid_t> find_slurmd();

// From the text of /proc/PID/limits.
Limit memlock_in(std::string_view limits);

}  // namespace fabric_diag

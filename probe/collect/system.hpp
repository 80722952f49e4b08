#pragma once

#include "model/snapshot.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// All but the host name's addresses.
SystemFacts read_system(const Path& root);

SharedMemory read_shared_memory(const Path& root);

// The CPU list of each NUMA node.
std::vector<std::string> read_numa_layout(const Path& root);

}  // namespace fabric_diag

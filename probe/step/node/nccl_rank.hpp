#pragma once

#include "step/node/rank_process.hpp"

namespace fabric_diag {

// Each of a node's ranks takes the GPU of its own number. Throws if there is no library to load.
Command nccl_rank_command(const NodeSnapshot& node, Variables environment, TaskPlace place);

}  // namespace fabric_diag

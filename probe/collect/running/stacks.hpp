// Call stacks of running ranks, from eu-stack or gdb. This is the only part that stops a rank.
#pragma once

#include <sys/types.h>

#include <functional>

#include "model/inspection.hpp"
#include "model/variables.hpp"
#include "support/deadline.hpp"

namespace fabric_diag {

// From what either tool prints for one thread.
RankStack read_stack(std::string_view output);

// Fills in each rank's stack. A rank that is stopped or being debugged is left alone; any other
// runs again on return, even if the debugger was killed. `abandoned` is asked between ranks.
void take_stacks(std::vector<WatchedRank>& ranks, const Variables& environment, Deadline deadline,
                 const std::function<bool()>& abandoned);

}  // namespace fabric_diag

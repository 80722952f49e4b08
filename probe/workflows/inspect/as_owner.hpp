// Root inspects a user's job as that user, so that the report is theirs and nothing of root's can
// reach the job's nodes or folder.
#pragma once

#include <functional>

#include "workflows/inspect/running_job.hpp"

namespace fabric_diag {

// Calls `work` in a process that is wholly the job's owner, with a bare environment and no terminal
// of its own. Returns what that returns.
int as_owner_of(const JobOwner& owner, const std::function<int()>& work);

}  // namespace fabric_diag

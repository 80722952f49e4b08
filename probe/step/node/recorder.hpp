// Records a node for the application's own step, from SPANK's task_init.
#pragma once

#include <functional>

#include "collect/snapshot.hpp"
#include "store/job_folder.hpp"

namespace fabric_diag {

// Saves the snapshot first. Then, if no other node or step has, the topology and the profile.
// `megabytes` is the step's memory on this node, which the tools would count against; 0: no limit.
// `release_task` is called before the tools, if they can do no harm beside the application.
void record_node(const JobFolder& folder, const StepInfo& step, SnapshotRequest request,
                 int megabytes, bool tools_only = false,
                 const std::function<void()>& release_task = {});

}  // namespace fabric_diag

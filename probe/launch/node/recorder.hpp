// Records a node for the application's own step, from SPANK's task_init.
#pragma once

#include "collect/snapshot.hpp"
#include "store/job_folder.hpp"

namespace fabric_diag {

// Saves the snapshot first. Then, if no other node or step has, the topology and the profile.
void record_node(const JobFolder& folder, const StepInfo& step, SnapshotRequest request);

}  // namespace fabric_diag

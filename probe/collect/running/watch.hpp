// Watches a node's tasks without touching them.
#pragma once

#include "collect/running/tasks.hpp"
#include "collect/snapshot.hpp"
#include "model/inspection.hpp"

namespace fabric_diag {

// Only which tasks there are.
NodeWatch list_tasks(const std::vector<RunningTask>& tasks);

// The ranks are in the order of `tasks`.
NodeWatch watch_tasks(const std::vector<RunningTask>& tasks, double window_seconds);

// The task that stands for the node: the first that has MPI loaded. `tasks` is not empty.
const RunningTask& leading_task(const std::vector<RunningTask>& tasks);

// For the node as that task sees it. `own_environment` is from a task that Slurm started here.
SnapshotRequest snapshot_request_for(const std::vector<RunningTask>& tasks,
                                     const Variables& own_environment);

}  // namespace fabric_diag

// How a step ended, and on which node that began.
#pragma once

#include "model/timeline.hpp"

namespace fabric_diag {

struct LastWords {
  std::vector<Departure> departures;  // at most one for each node
  std::size_t nodes = 0;              // that were watched
  bool has_a_task_failed = false;     // under mpirun, one of its daemons
  std::optional<double> told_to_end;  // when the step's own watcher was
  double seconds = 0;
  // When the job last made progress. What vanished or ended unseen well before was only our
  // process, or a rank that had finished.
  double last_progress = 0;
  double interval_seconds = 0;
  std::optional<double> first_success = {};  // when all tasks of a node first ended well
};

Ending ending_of(LastWords words);

}  // namespace fabric_diag

#pragma once

#include "step/mpirun_line.hpp"

namespace fabric_diag {

// How many ranks the line starts on so many nodes; 0 if that cannot be told.
int ranks_started_by(const MpirunLine& line, const Variables& environment, std::size_t nodes);

// Of the allocation; 0 if that cannot be told.
int fewest_slots_on_a_node(const Variables& environment);

}  // namespace fabric_diag

// Tells a setting's effect from the spread of the baseline's own runs.
#pragma once

#include "model/sweep.hpp"

namespace fabric_diag {

inline constexpr int kLeastBaselineRuns = 3;

// From the runs, fills in the noise and each figure's value, change and shift. A shift counts only
// when the setting ran at least twice, and every run lies beyond the noise on the same side.
void judge_sweep(Sweep& sweep);

// Its only run lies beyond the noise. `sweep` has been judged.
bool needs_second_run(const Sweep& sweep, const Trial& trial);

}  // namespace fabric_diag

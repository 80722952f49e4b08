#pragma once

#include "model/snapshot.hpp"

namespace fabric_diag {

// What Slurm will make of `inherited`, given the value of the limit's SLURM_RLIMIT_ variable.
Limit limit_after_slurm(Limit inherited, std::string_view requested);

// This process's limits; if `pending`, as they will be once Slurm has applied the job's.
Limits read_limits(const Variables& environment, bool pending);

}  // namespace fabric_diag

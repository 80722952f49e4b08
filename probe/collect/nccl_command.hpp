// Looks through wrappers and shell scripts for the program that would use NCCL or RCCL.
#pragma once

#include <optional>

#include "model/nccl.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fabric_diag {

// Empty if `words` start no such program, or may start an MPI program too. Whether a Python has the
// library is left to find_nccl.
std::optional<NcclCommand> find_nccl_command(const Lines& words, const Variables& environment,
                                             const Path& work_dir);

}  // namespace fabric_diag

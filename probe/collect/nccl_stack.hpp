// The NCCL or RCCL that a program would load, and its settings files.
#pragma once

#include <optional>

#include "collect/elf.hpp"
#include "model/nccl.hpp"

namespace fabric_diag {

// torchrun and its like.
bool is_training_launcher(const Path& command);

bool links_mpi(const std::vector<LinkedLibrary>& linked);
bool links_nccl(const std::vector<LinkedLibrary>& linked);

enum class BesideMpi { No, Too };
// Empty if `command` has neither library or, unless that is allowed, may use an MPI too.
std::optional<NcclStack> find_nccl(const std::string& command, const Variables& environment,
                                   BesideMpi beside = BesideMpi::No);

// Slurm's numbers for them, such as "0,1", by the variables of one of the step's tasks.
std::string gpus_of_step(const Variables& environment);

// Those that exist, the weakest first.
std::vector<SettingsFile> read_nccl_files(NcclFamily family, const Path& root,
                                          const Variables& environment);

}  // namespace fabric_diag

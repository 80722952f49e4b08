// Open MPI's parameter files and ucx.conf, found and read as those libraries do.
#pragma once

#include "model/software.hpp"
#include "support/files.hpp"

namespace fabric_diag {

Variables parse_mca_file(std::string_view text);
Variables parse_ucx_file(std::string_view text);

// The files that exist. Within a kind, the weakest comes first.
std::vector<SettingsFile> read_settings_files(const Path& root, const MpiStack& mpi,
                                              const Variables& environment);

}  // namespace fabric_diag

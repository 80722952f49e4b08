#pragma once

#include "model/software.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// find_mpi, which also says what it could not find out. What a running program has `loaded`
// outranks what it links.
MpiStack find_mpi(const std::string& program, const Variables& environment,
                  const std::string& launcher, std::vector<std::string>& problems,
                  const std::vector<Path>& loaded = {});

}  // namespace fabric_diag

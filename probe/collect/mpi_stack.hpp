#pragma once

#include "model/software.hpp"

namespace fabric_diag {

// find_mpi, which also says what it could not find out.
MpiStack find_mpi(const std::string& program, const Variables& environment,
                  const std::string& launcher, std::vector<std::string>& problems);

}  // namespace fabric_diag

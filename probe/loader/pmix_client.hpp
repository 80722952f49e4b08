#pragma once

#include "loader/library.hpp"

namespace fabric_diag {

// Joins the launcher's PMIx session and meets the other ranks, without any MPI. Returns the exit
// status, after one line that names the call if one failed.
int test_pmix_client(const Library& pmix);

}  // namespace fabric_diag

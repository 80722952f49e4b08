// The probe's rank for a job that uses NCCL or RCCL. It takes the same orders as the MPI program.
#pragma once

#include <string>

namespace fabric_diag {

struct NcclRankOptions {
  std::string family;  // "NCCL" or "RCCL"
  std::string library;
  int rank = 0;
  int gpu = 0;  // among those that the task may use
};

int run_nccl_rank(const NcclRankOptions& options);

}  // namespace fabric_diag

// The GPU of an MPI rank that is to stream from and to device memory.
#pragma once

#include "gpu.hpp"

namespace fabric_diag {

// Before MPI_Init, where libraries look for it. It does nothing unless kGpuVariable is set, and
// ends the process if the GPU cannot be had.
void open_own_gpu();
void close_own_gpu();
// Null for a rank that uses host memory.
Gpu* own_gpu();

}  // namespace fabric_diag

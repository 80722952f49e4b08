#pragma once

#include "model/software.hpp"

namespace fabric_diag {

// From how the library was built and is set up. Asking it would take MPI_Init and a GPU.
GpuSupport gpu_support_of(MpiFamily family, const SoftwareProfile& profile,
                          const Variables& environment);

}  // namespace fabric_diag

// What the reports say of GPUs.
#pragma once

#include "model/snapshot.hpp"
#include "model/topology.hpp"

namespace fabric_diag {

// "yes (ompi_info lists coll: cuda)"; "" when nothing is known.
std::string gpu_support_phrase(const GpuSupport& support);

std::vector<std::string> gpudirect_modules(const SystemFacts& system);
// "" on a node with neither a GPU driver nor such a module.
std::string gpudirect_phrase(const SystemFacts& system);

// "nearest to mlx5_0, under the same PCIe switch"; "" for any device but a GPU.
std::string nearest_adapters_phrase(const DevicePlace& device);

}  // namespace fabric_diag

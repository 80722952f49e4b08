// The file that `fabric-diag map` writes, and everyone may read.
#pragma once

#include "model/fabric_map.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// Throws std::runtime_error that names the file.
FabricMap load_map(const Path& file);
void save_map(const Path& file, const FabricMap& map);

}  // namespace fabric_diag

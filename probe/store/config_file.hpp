#pragma once

#include <string>

#include "model/config.hpp"

namespace fabric_diag {

inline constexpr std::size_t kLargestConfigBytes = 1 << 20;

// Throws std::runtime_error that names the file, the line and the key.
Config parse_config(const std::string& text, const std::string& file);

// `named` if it is not empty; else the installation's etc/fabric-diag/config.yaml or the one under
// /etc, whichever exists first; else "".
std::string config_path(const std::string& named);

// The defaults when there is no file.
Config load_config(const std::string& named);

}  // namespace fabric_diag

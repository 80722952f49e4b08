#pragma once

#include <string>
#include <string_view>

namespace fabric_diag {

// "Open MPI 4.1.4" from what a library or launcher says of itself; else its first line.
std::string short_version(std::string_view description);

}  // namespace fabric_diag

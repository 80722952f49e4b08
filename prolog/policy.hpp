#pragma once

#include <string>

#include "model/config.hpp"

namespace fabric_diag {

// The value of --fabric-diag for a job that gave none; "off" if no default matches.
std::string default_option(const PolicyConfig& policy, const std::string& partition, int nodes);

}  // namespace fabric_diag

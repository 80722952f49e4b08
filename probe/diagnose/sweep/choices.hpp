// The settings that a sweep tries.
#pragma once

#include <string>
#include <vector>

#include "model/diagnosis.hpp"

namespace fabric_diag {

// "NAME=VALUE", or several with spaces between. Throws std::runtime_error for anything else.
Variables parse_choice(const std::string& text);

// Each other transport and device that the libraries offer on every node, and parameter checking
// switched over. `seen` is what the baseline used: a change of transport keeps its device where it
// can, and a change of device keeps its transport.
std::vector<Variables> offered_choices(const Evidence& evidence, const Transport& seen);

}  // namespace fabric_diag

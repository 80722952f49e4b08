// The subcommands, each defined in the file of its name and listed in main.cpp.
#pragma once

#include "cli/command_line.hpp"

namespace fabric_diag {

void declare_bundle(CommandLine& root);
void declare_reveal(CommandLine& root);

}  // namespace fabric_diag

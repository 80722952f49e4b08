// Enough of the shell's grammar to see which programs a script runs. Nothing is expanded.
#pragma once

#include <string_view>
#include <vector>

#include "support/text.hpp"

namespace fabric_diag {

struct ShellCommand {
  Lines words;  // without quotes, redirections, and keywords such as `then`
  // It stands in a condition, loop, function, subshell or pipeline, or after &&, || or a
  // here-document.
  bool is_nested = false;
};

std::vector<ShellCommand> commands_in_script(std::string_view script);

}  // namespace fabric_diag

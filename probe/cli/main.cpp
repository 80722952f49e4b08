#include "cli/commands.hpp"

namespace fabric_diag {
namespace {

void declare_commands(CommandLine& root) {
  declare_bundle(root);
  declare_reveal(root);
}

}  // namespace
}  // namespace fabric_diag

int main(int argc, char** argv) {
  return fabric_diag::run_command_line(argc, argv, fabric_diag::declare_commands);
}

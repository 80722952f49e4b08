#include "cli/commands.hpp"

namespace fabric_diag {
namespace {

void declare_commands(CommandLine& root) {
  declare_run(root);
  declare_report(root);
  declare_sweep(root);
  declare_diff(root);
  declare_analyze(root);
  declare_stress(root);
  declare_bundle(root);
  declare_reveal(root);
  declare_explain(root);
  declare_watch_step(root);
  declare_record_node(root);
  declare_probe_tasks(root);
}

}  // namespace
}  // namespace fabric_diag

int main(int argc, char** argv) {
  return fabric_diag::run_command_line(argc, argv, fabric_diag::declare_commands);
}

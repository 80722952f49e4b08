#include "cli/commands.hpp"

namespace fabric_diag {
namespace {

void declare_commands(CommandLine& root) {
  declare_run(root);
  declare_inspect(root);
  declare_report(root);
  declare_sweep(root);
  declare_diff(root);
  declare_analyze(root);
  declare_stress(root);
  declare_bundle(root);
  declare_reveal(root);
  declare_explain(root);
  declare_map(root);
  declare_check(root);
  declare_suspects(root);
  declare_verify(root);
  declare_history(root);
  declare_patrol(root);
  declare_doctor(root);
  declare_watch_step(root);
  declare_watch_batch(root);
  declare_watch_node(root);
  declare_record_node(root);
  declare_probe_tasks(root);
  declare_default_option(root);
}

}  // namespace
}  // namespace fabric_diag

int main(int argc, char** argv) {
  if (const auto status = fabric_diag::run_if_prolog(argc, argv)) return *status;
  return fabric_diag::run_command_line(argc, argv, fabric_diag::declare_commands);
}

// Asked by the plugin in srun, for a job that gave no option at a site that has defaults.

#include "cli/commands.hpp"
#include "prolog/policy.hpp"
#include "store/config_file.hpp"
#include "support/descriptor.hpp"

namespace fabric_diag {

void declare_default_option(CommandLine& root) {
  const auto partition = std::make_shared<std::string>();
  const auto nodes = std::make_shared<int>();
  CommandLine command = root.subcommand("default-option");
  command.option("--partition", *partition, "");
  command.option("--nodes", *nodes, "");
  command.on_run([partition, nodes](const std::string& config) {
    write_all(STDOUT_FILENO, default_option(load_config(config).policy, *partition, *nodes) + '\0');
    return 0;
  });
}

}  // namespace fabric_diag

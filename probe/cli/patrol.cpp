#include "prolog/patrol.hpp"

#include "cli/allocation_options.hpp"
#include "cli/commands.hpp"
#include "prolog/own_job.hpp"
#include "step/interruption.hpp"

namespace fabric_diag {

void declare_patrol(CommandLine& root) {
  const auto options = std::make_shared<VerifyOptions>();
  const auto budget_seconds = std::make_shared<int>(60);
  options->wait_seconds = 60;
  CommandLine command =
      root.subcommand("patrol", "Verify idle suspects, then the nodes measured longest ago");
  command.option("--partition", options->partition, "Keep to this partition");
  command.number("--wait", options->wait_seconds, 1, 86400,
                 "Most seconds to wait for each round's nodes (default 60)");
  command.number("--budget", *budget_seconds, 1, 86400,
                 "Most seconds to probe in a round (default 60)");
  declare_launch_options(command, options->launch);
  command.on_run([options, budget_seconds](const std::string& config_file) {
    options->launch.request.budget_seconds = *budget_seconds;
    const Config config = load_config_for_own_jobs(config_file);
    catch_interruptions();
    return exit_code(patrol(*options, config));
  });
}

}  // namespace fabric_diag

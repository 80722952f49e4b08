// The tasks of the probe's own step.

#include "cli/commands.hpp"
#include "step/node/agent.hpp"
#include "step/node/relay.hpp"

namespace fabric_diag {

void declare_probe_tasks(CommandLine& root) {
  const auto options = std::make_shared<AgentOptions>();
  const auto job = std::make_shared<std::string>(name_of(options->job));
  CommandLine agent = root.subcommand("probe-agent");
  agent.option("--job", *job, "");
  agent.option("--program", options->program, "");
  agent.option("--launcher", options->launcher, "");
  agent.option("--nccl", options->nccl_command, "");
  agent.option("--compiled", options->compiled, "");
  agent.option("--relay", options->relay, "");
  agent.option("settings", options->settings, "");
  agent.on_run([options, job](const std::string&) {
    options->job = enum_named<AgentJob>(*job).value();
    run_agent(*options);
    return 0;
  });

  CommandLine relay = root.subcommand("probe-relay");
  relay.required("--relay", options->relay, "");
  relay.on_run([options](const std::string&) {
    run_relay(options->relay);
    return 0;
  });
}

}  // namespace fabric_diag

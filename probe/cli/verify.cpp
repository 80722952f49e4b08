#include "prolog/verify.hpp"

#include "cli/allocation_options.hpp"
#include "cli/commands.hpp"
#include "prolog/own_job.hpp"
#include "step/interruption.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

struct VerifyLine {
  std::vector<std::string> suspects;
  std::string peers;
  int budget_seconds = 60;
  VerifyOptions options;
};

Nodes each_once(const std::string& list) { return expand_hosts(fold_hosts(node_names(list))); }

int run_verify(VerifyLine line, const std::string& config_file) {
  VerifyOptions& options = line.options;
  options.suspects = each_once(join(line.suspects, ","));
  if (options.suspects.empty()) throw std::runtime_error("name the nodes to test");
  options.peers = each_once(line.peers);
  options.launch.request.budget_seconds = line.budget_seconds;
  const Config config = load_config_for_own_jobs(config_file);
  catch_interruptions();
  return exit_code(verify_suspects(options, config));
}

}  // namespace

void declare_verify(CommandLine& root) {
  const auto line = std::make_shared<VerifyLine>();
  VerifyOptions& options = line->options;
  CommandLine command = root.subcommand("verify", "Test suspect nodes against healthy ones");
  command.required("NODES", line->suspects, "Slurm host lists");
  command.flag("--resume", options.resume, "Resume those that pass, if fabric-diag drained them");
  command.option("--peers", line->peers, "The healthy nodes (default: idle neighbours)");
  command.option("--partition", options.partition, "Default: one that holds all the nodes");
  command.number("--wait", options.wait_seconds, 1, 86400,
                 "Most seconds to wait for the nodes (default 300)");
  command.number("--budget", line->budget_seconds, 1, 86400, "Most seconds to probe (default 60)");
  declare_launch_options(command, options.launch);
  command.on_run([line](const std::string& config) { return run_verify(*line, config); });
}

}  // namespace fabric_diag

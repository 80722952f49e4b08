#include <fmt/core.h>

#include "cli/allocation_options.hpp"
#include "cli/commands.hpp"
#include "diagnose/sweep/choices.hpp"
#include "diagnose/sweep/noise.hpp"
#include "report/compare/json.hpp"
#include "report/compare/sweep_table.hpp"
#include "step/interruption.hpp"
#include "workflows/checked_config.hpp"
#include "workflows/sweeper.hpp"

namespace fabric_diag {
namespace {

struct SweepArguments {
  SweepOptions sweep;
  std::vector<std::string> settings;
  std::string tests = "pairs";
  int budget_seconds = 30;
  bool json = false;
};

int sweep_allocation(SweepArguments arguments, const std::string& config_file) {
  SweepOptions& options = arguments.sweep;
  options.launch.request.budget_seconds = arguments.budget_seconds;
  options.launch.request.tests = parse_tests(arguments.tests);
  for (const std::string& text : arguments.settings) options.choices.push_back(parse_choice(text));
  catch_interruptions();
  const SweepResult result =
      run_sweep(options, load_checked_config(config_file), current_environment());
  fmt::print("{}", arguments.json
                       ? render_sweep_json(result.published)
                       : render_sweep(result.sweep, std::filesystem::proximate(result.folder)));
  const bool has_baseline = result.sweep.baseline.latency_us.value.has_value();
  return has_baseline && !interrupted() ? 0 : exit_code(Verdict::Incomplete);
}

}  // namespace

void declare_sweep(CommandLine& root) {
  const auto arguments = std::make_shared<SweepArguments>();
  SweepOptions& options = arguments->sweep;
  CommandLine command =
      root.subcommand("sweep", "Probe this allocation under one changed setting at a time");
  command.option("SETTING", arguments->settings,
                 "NAME=VALUE to try (default: each transport and device that the nodes offer)");
  command.number("--repeats", options.baseline_runs, kLeastBaselineRuns, 100,
                 "Runs of the baseline, which give the noise (default 5)");
  command.option("--tests", arguments->tests,
                 "With collectives, compare those, and by default their algorithms");
  command.number("--budget", arguments->budget_seconds, 1, 86400,
                 "Most seconds for each run (default 30)");
  command.number("--ppn", options.launch.request.ranks_per_node, 1, 1024, "Probe ranks per node");
  declare_launch_options(command, options.launch);
  command.flag("--json", arguments->json, "Print JSON, with aliases, instead of the table");
  command.on_run(
      [arguments](const std::string& config) { return sweep_allocation(*arguments, config); });
}

}  // namespace fabric_diag

#include "workflows/stress.hpp"

#include <climits>
#include <cmath>

#include "cli/allocation_options.hpp"
#include "cli/commands.hpp"
#include "workflows/checked_config.hpp"

namespace fabric_diag {
namespace {

// A value that no option gives.
constexpr int kNotGiven = INT_MIN;

struct StressOptions {
  StressRequest request;
  int group = kNotGiven;
  int least_bytes = 0;
  int most_bytes = kLargestStressBytes;
  int passes = kNotGiven;
  double minutes = kNotGiven;
  double usual_minutes = 0;
  int budget_seconds = 120;
  int verbosity = 0;
  bool within_leaves = false;
  bool across_leaves = false;
};

void require_usage(bool holds, const char* message) {
  if (!holds) throw std::runtime_error(message);
}

StressRequest checked_request(const StressOptions& options) {
  StressRequest request = options.request;
  StressSettings& settings = request.settings;
  require_usage(options.group % 2 == 0, "--group must be even");
  require_usage(options.least_bytes <= options.most_bytes, "--min must not be above --max");
  require_usage(options.passes != 0, "--num must be 1 or more, or -1 for ever");
  require_usage(options.minutes == kNotGiven || options.minutes == -1 || options.minutes >= 0,
                "--time must be a number of minutes, or -1 for ever");
  require_usage(settings.step_seconds >= 0.001 && settings.step_seconds <= 3600,
                "--seconds must be from 0.001 to 3600");
  require_usage(!options.within_leaves || !options.across_leaves,
                "choose either --within-leaves or --across-leaves");
  if (options.within_leaves || options.across_leaves) {
    require_usage(options.group == kNotGiven && request.host_file.empty(),
                  "--within-leaves and --across-leaves choose the pairs themselves, so they take "
                  "neither --group nor --hostfile");
    request.pairing = options.within_leaves ? Pairing::WithinLeaves : Pairing::AcrossLeaves;
  }

  if (options.group != kNotGiven) settings.group = options.group;
  settings.sizes = {options.least_bytes};
  while (settings.floods && 2 * settings.sizes.back() <= options.most_bytes) {
    settings.sizes.push_back(2 * settings.sizes.back());
  }
  if (options.passes != kNotGiven) settings.passes = options.passes;
  if (options.minutes != kNotGiven) settings.minutes = options.minutes;
  if (options.passes == kNotGiven && options.minutes == kNotGiven) {
    settings.minutes = options.usual_minutes;
  }
  settings.verbose = options.verbosity > 0;
  request.launch.request.budget_seconds = options.budget_seconds;
  return request;
}

void declare_shared_stress_options(CommandLine& command,
                                   const std::shared_ptr<StressOptions>& options) {
  command.number("-n,--num", options->passes, -1, INT_MAX, "Passes to make; -1 for ever");
  command.option("-t,--time", options->minutes,
                 "Minutes to run; -1 for ever (default " +
                     std::to_string(std::lround(options->usual_minutes)) +
                     ", unless --num is given)");
  command.counted_flag("-v,--verbose", options->verbosity, "Print every measurement");
  command.option("--hostfile", options->request.host_file,
                 "Each rank's node, in order (default: one rank a node, by Slurm's topology)");
  command.number("--budget", options->budget_seconds, 1, 86400,
                 "Most seconds for MPI to start (default 120)");
  declare_launch_options(command, options->request.launch);
  command.on_run([options](const std::string& config) {
    const StressRequest request = checked_request(*options);
    return exit_code(stress_allocation(request, load_checked_config(config)));
  });
}

void declare_group_stress(CommandLine& stress) {
  const auto options = std::make_shared<StressOptions>();
  options->least_bytes = kSmallestFloodBytes;
  options->usual_minutes = 60;
  CommandLine command = stress.subcommand("group", "Load fixed pairs in both directions at once");
  command.number("-g,--group", options->group, 2, 128,
                 "Ranks in a group, whose first half pairs with its second (even; default 2)");
  command.number("-l,--min", options->least_bytes, kSmallestFloodBytes, kLargestStressBytes,
                 "Bytes in the smallest message (default 16384)");
  command.number("-u,--max", options->most_bytes, kSmallestFloodBytes, kLargestStressBytes,
                 "Bytes in the largest message (default 4194304)");
  command.option("--seconds", options->request.settings.step_seconds,
                 "Seconds for each size (default 1)");
  command.flag("--within-leaves", options->within_leaves, "Pair nodes within each leaf switch");
  command.flag("--across-leaves", options->across_leaves, "Pair nodes across leaf switches");
  declare_shared_stress_options(command, options);
}

void declare_latency_stress(CommandLine& stress) {
  const auto options = std::make_shared<StressOptions>();
  StressSettings& settings = options->request.settings;
  settings.floods = false;
  settings.step_seconds = 0.02;
  options->usual_minutes = 5;
  CommandLine command = stress.subcommand("latency", "Time all pairs, as many at once as possible");
  command.number("-s,--size", options->least_bytes, 0, kLargestStressBytes,
                 "Bytes in a message (default 0)");
  command.flag("-c,--csv", settings.csv, "Print only host, rank, host, rank, microseconds");
  command.option("--seconds", settings.step_seconds, "Seconds for each pair (default 0.02)");
  declare_shared_stress_options(command, options);
}

}  // namespace

void declare_stress(CommandLine& root) {
  CommandLine stress = root.subcommand("stress", "Put sustained load on this allocation's links");
  declare_group_stress(stress);
  declare_latency_stress(stress);
}

}  // namespace fabric_diag

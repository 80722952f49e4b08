// Started by the plugin on each node of a watched step, as the user. Standard output is a pipe
// whose other end slurmstepd holds for as long as the step's tasks run.

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "cli/commands.hpp"
#include "cli/step_place.hpp"
#include "step/interruption.hpp"
#include "workflows/watch/node_watcher.hpp"

namespace fabric_diag {
namespace {

// It was born with the first rank's binding, and would always disturb that one.
void use_any_cpu() {
  std::array<cpu_set_t, 8> all;
  std::memset(all.data(), 0xff, sizeof all);
  ::sched_setaffinity(0, sizeof all, all.data());
}

void watch_here(const StepPlace& place) {
  catch_interruptions();
  use_any_cpu();
  const Variables environment = current_environment();
  const JobFolder folder = place.join(environment);
  const auto contact = folder.find<WatchContact>(folder.contact_file(place.step));
  if (contact && ::chdir("/") == 0) {
    watch_node(*contact, value_of(environment, "SLURM_LAUNCH_NODE_IPADDR"),
               value_of(environment, "SLURMD_NODENAME"));
  }
}

}  // namespace

void declare_watch_node(CommandLine& root) {
  const auto place = std::make_shared<StepPlace>();
  CommandLine command = root.subcommand("watch-node");
  place->declare(command);
  command.on_run([place](const std::string&) {
    watch_here(*place);
    // The step's end waits for this, and the kernel takes a while to end the sampling.
    ::close(STDOUT_FILENO);
    return 0;
  });
}

}  // namespace fabric_diag

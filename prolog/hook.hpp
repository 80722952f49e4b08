// `check --prolog`: what Slurm's Prolog, Epilog and HealthCheckProgram run.
#pragma once

#include <string>

namespace fabric_diag {

struct HookOptions {
  std::string config_file;
  bool every_node = false;  // not only the suspects
  bool json = false;
};

// The exit status: 0 unless the node is drained. It throws nothing and always returns in time.
int run_hook(const HookOptions& options);

// To syslog and standard error. If syslog does not take it, the process ends with status 0.
void log_failing_open(const std::string& cause);

}  // namespace fabric_diag

// The site's configuration. Each member is the YAML key of the same name.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "model/finding.hpp"
#include "model/request.hpp"
#include "model/variables.hpp"

namespace fabric_diag {

struct Expectations {
  std::vector<std::string> devices;
  std::optional<double> bandwidth_MBps;
  FD_FIELDS(devices, bandwidth_MBps)
};

enum class PrologAction { Log, Drain };
FD_NAMES(PrologAction, "log", "drain")

enum class PrologNodes { Suspects, All };
FD_NAMES(PrologNodes, "suspects", "all")

struct ActiveProbeConfig {
  bool enabled = false;
  std::string user = "nobody";
  double deadline_seconds = 10;
  Variables environment;  // what the site's MPI module would set
  FD_FIELDS(enabled, user, deadline_seconds, environment)
};

struct PrologConfig {
  bool enabled = false;
  PrologNodes nodes = PrologNodes::Suspects;
  std::string suspects_file;
  PrologAction action = PrologAction::Log;
  std::optional<int> max_drained;  // overrides the percentage
  double max_drained_percent = 2;
  double watchdog_seconds = 5;
  std::string baseline_file;  // "": beside the suspect list
  std::string state_dir = "/var/lib/fabric-diag";
  std::string prometheus_file;
  std::string slurm_bin_dir;  // "": beside slurmd's sbin, or in the system's folders
  ActiveProbeConfig active_probe;
  FD_FIELDS(enabled, nodes, suspects_file, action, max_drained, max_drained_percent,
            watchdog_seconds, baseline_file, state_dir, prometheus_file, slurm_bin_dir,
            active_probe)
};

// For the jobs that it matches, when they do not give the option.
struct DefaultMode {
  std::vector<std::string> partitions;  // empty: any
  int min_nodes = 1;
  std::optional<int> max_nodes;
  Mode mode = Mode::Env;
  bool quiet = true;
  bool watch = false;  // beside a probe
  FD_FIELDS(partitions, min_nodes, max_nodes, mode, quiet, watch)
};

struct PolicyConfig {
  std::vector<DefaultMode> defaults;  // the first that matches counts
  std::optional<double> max_budget_seconds;
  unsigned full_steps = 100;  // from the step with this id on, a job records only changes
  FD_FIELDS(defaults, max_budget_seconds, full_steps)

  // No budget is under a second, whoever sets it.
  double allowed_budget(double seconds) const {
    return max_budget_seconds ? std::min(seconds, std::max(*max_budget_seconds, 1.0)) : seconds;
  }
};

struct PrivacyConfig {
  std::vector<std::string> patterns;  // regular expressions for more text to hide
  FD_FIELDS(patterns)
};

struct FabricConfig {
  std::string map;  // what `fabric-diag map` has saved
  FD_FIELDS(map)
};

struct HistoryConfig {
  std::string spool;  // "": nothing is recorded
  std::string database = "/var/lib/fabric-diag/history.db";
  bool promote = false;
  unsigned detail_days = 90;
  double patrol_percent = 2;
  std::string page_file;
  std::string prometheus_file;
  FD_FIELDS(spool, database, promote, detail_days, patrol_percent, page_file, prometheus_file)
};

struct Config {
  Expectations expect;
  PrologConfig prolog;
  PolicyConfig policy;
  PrivacyConfig privacy;
  std::vector<FindingId> silence;
  std::string signatures_file;  // the site's additions to the signatures of library messages
  FabricConfig fabric;
  HistoryConfig history;
  FD_FIELDS(expect, prolog, policy, privacy, silence, signatures_file, fabric, history)
};

}  // namespace fabric_diag

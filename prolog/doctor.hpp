// Checks an installation.
#pragma once

#include "model/diagnosis.hpp"
#include "prolog/cluster.hpp"
#include "workflows/allocation.hpp"

namespace fabric_diag {

struct Observation {
  Verdict verdict = Verdict::Ok;  // Incomplete: it could not be checked
  std::string subject;
  std::string text;
};

using Observations = std::vector<Observation>;

// doctor_settings.cpp

// From `scontrol show config`.
Variables parse_slurm_settings(std::string_view listing);
Observation observe_credential(const Variables& settings, const Config& config);
Observations observe_prolog_settings(const Variables& settings, const PrologConfig& config);
// The configuration's own file, the suspect list, the baseline and the spool.
Observations observe_files(const std::string& config_file, const Config& config);

// doctor_plugin.cpp

struct PluginLine {
  Path plugin;
  bool required = false;
  std::string config_file;
  std::string command;
};

// Follows `include`. `plugin_dirs` is Slurm's PluginDir.
std::optional<PluginLine> find_plugin_line(const Path& plugstack, const std::string& plugin_dirs);
Path plugstack_path(const Variables& settings);
Observations observe_plugin(const Cluster& cluster, const Variables& settings,
                            const std::optional<PluginLine>& line);

// doctor_nodes.cpp

struct TrialOptions {
  Nodes nodes;  // empty: a few idle ones
  int wait_seconds = 60;
  AllocationOptions launch;
};

// In a short job: what the nodes see, and the probe.
Observations observe_nodes(const Cluster& cluster, const TrialOptions& options,
                           const Config& config);

}  // namespace fabric_diag

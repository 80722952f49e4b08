// The subcommands, each defined in the file of its name and listed in main.cpp.
#pragma once

#include <optional>

#include "cli/command_line.hpp"

namespace fabric_diag {

void declare_run(CommandLine& root);
void declare_inspect(CommandLine& root);
void declare_report(CommandLine& root);
void declare_sweep(CommandLine& root);
void declare_diff(CommandLine& root);
void declare_analyze(CommandLine& root);
void declare_stress(CommandLine& root);
void declare_bundle(CommandLine& root);
void declare_reveal(CommandLine& root);
void declare_explain(CommandLine& root);
void declare_map(CommandLine& root);
void declare_check(CommandLine& root);
void declare_suspects(CommandLine& root);
void declare_verify(CommandLine& root);
void declare_history(CommandLine& root);
void declare_patrol(CommandLine& root);
void declare_doctor(CommandLine& root);

// Not for people: the plugin and the probe start these.
void declare_watch_step(CommandLine& root);
void declare_watch_batch(CommandLine& root);
void declare_watch_node(CommandLine& root);
void declare_record_node(CommandLine& root);
void declare_probe_tasks(CommandLine& root);
void declare_default_option(CommandLine& root);

// `check --prolog` goes round the parser. Declaring every command would add a fifth to what each
// job pays, and wrong usage must succeed here, because Slurm drains a node for any failure.
std::optional<int> run_if_prolog(int argc, char** argv);

}  // namespace fabric_diag

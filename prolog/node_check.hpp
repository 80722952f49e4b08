// One pass over this node.
#pragma once

#include "model/diagnosis.hpp"
#include "prolog/watchdog.hpp"
#include "support/files.hpp"

namespace fabric_diag {

struct NodeCheck {
  NodeSnapshot node;  // its `problems` say what could not be checked
  CounterSample counters;
  Findings findings;  // the most severe first
  Verdict verdict = Verdict::Incomplete;
  std::vector<std::string> remarks;  // what a person should know about how it was checked
};

// Slurm's name for this node.
std::string this_node_name();

// Only hardware and limits, with slurmd's memlock limit. `root` is where sys/ and dev/ are.
NodeSnapshot read_this_node(const std::string& name, const Path& root);

// Also keeps the counters for the next check, and writes the Prometheus file and the history's
// record if there are to be any.
NodeCheck check_this_node(const std::string& name, const Config& config, const Leash& leash,
                          const Path& root = "/");

}  // namespace fabric_diag

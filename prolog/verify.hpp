// Tests suspects against healthy nodes, in an allocation of its own.
#pragma once

#include "model/diagnosis.hpp"
#include "prolog/suspects.hpp"
#include "workflows/allocation.hpp"

namespace fabric_diag {

// A patrol takes only idle nodes, and behind every other job.
struct PatrolTerms {
  std::size_t most_nodes = 0;
  bool is_routine = false;  // nobody suspects the nodes
};

struct VerifyOptions {
  Nodes suspects;
  Nodes peers;            // empty: chosen
  std::string partition;  // "": one that holds them all
  int wait_seconds = 300;
  bool resume = false;
  AllocationOptions launch;
  std::optional<PatrolTerms> patrol;
};

// Prints a line for each suspect, and with `action: drain` drains those whose own fault it finds.
// Fault: one is confirmed. Incomplete: one is undecided.
Verdict verify_suspects(const VerifyOptions& options, const Config& config);

}  // namespace fabric_diag

// The evidence, with what several rules need worked out once.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "diagnose/wording.hpp"
#include "stack/hardware.hpp"
#include "stack/messages.hpp"
#include "stack/plan.hpp"

namespace fabric_diag {

struct NodeCase {
  const NodeSnapshot& node;
  const Topology* topology;  // null when it was not recorded
  std::shared_ptr<const StackFacts> facts;
  Plan plan;
  const Route* route;  // null when the probe's bytes were not counted here

  // As the counters show, else as the plan says.
  bool over_tcp() const;
  // The ports and interfaces that carry, or would carry, MPI's traffic.
  std::vector<std::string> devices_in_use() const;
};

// It points into the evidence, the signatures and the transport.
struct Case {
  const Evidence& evidence;
  const Signatures& signatures;
  const Transport& transport;
  const ProbeRun* probe;  // null when there is none
  std::vector<NodeCase> nodes;
  bool spans_nodes;
  bool mpi_worked;                      // the probe passed messages
  std::optional<KnownMessage> message;  // what explains a failed start, or a harmful warning
  std::optional<Activity> activity;     // of an inspected step
  bool uses_nccl;                       // or RCCL, and no MPI
  std::string_view messenger;           // "MPI", "NCCL" or "RCCL"

  // For what should stop MPI from running: a fault, unless the probe showed that it runs, the
  // script has yet to load its modules, or the ranks are running already.
  Severity severity_of_breakage() const;
};

Case open_case(const Evidence& evidence, const Signatures& signatures, const Transport& transport);

// Runs a check on every node, and merges what it finds.
Findings on_each_node(const Case& job, const std::function<Findings(const NodeCase&)>& check);

}  // namespace fabric_diag

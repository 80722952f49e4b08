// The factual sections that report.txt and report.html have in common. A fact about the whole step
// is a property with one group and no nodes. A section with nothing to say is empty.
#pragma once

#include "model/diagnosis.hpp"
#include "report/groups.hpp"

namespace fabric_diag {

Properties transport_facts(const Report& report);
Properties timing_facts(const Report& report);
Properties probe_facts(const Evidence& evidence);
Properties message_facts(const Evidence& evidence);
Properties command_facts(const StepInfo& step);
Properties step_facts(const Evidence& evidence);

// What all nodes have alike, and all that they do not.
Properties shared(const Properties& properties);
Properties all_differences(const NodeComparison& comparison);

// "2 sockets, 4 NUMA domains, 64 cores"
std::string topology_phrase(const Topology& topology);
// "ok", "timed out, output cut short"
std::string tool_phrase(const ToolRun& tool);

}  // namespace fabric_diag

// The files that go with a report, and the names by which the reports refer to them.
#pragma once

#include <string>
#include <vector>

#include "model/evidence.hpp"

namespace fabric_diag {

inline constexpr const char* kTableFile = "mpi-fabric-probe.tsv";

// From the step's folder; "" when there is no table.
std::string table_file(const Evidence& evidence);

// "topology-1.xml" for the first; "" when it has no XML.
std::string topology_file(const Evidence& evidence, std::size_t topology);

// "ompi_info.txt", or "ompi_info-2.txt" among several profiles; "" when the tool said nothing.
std::string tool_file(const Evidence& evidence, std::size_t profile, const ToolRun& tool);

// The nodes of each of evidence.topologies, and of each of evidence.profiles.
std::vector<std::vector<const NodeSnapshot*>> nodes_by_topology(const Evidence& evidence);
std::vector<std::vector<const NodeSnapshot*>> nodes_by_profile(const Evidence& evidence);
std::vector<std::string> snapshot_names(const std::vector<const NodeSnapshot*>& nodes);

}  // namespace fabric_diag

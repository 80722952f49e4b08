// Which node each rank of a stress run is on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"

namespace fabric_diag {

// A node for each rank, in the order of the ranks.
using Layout = std::vector<std::string>;

// Throws, with the line, for a host that is not in `allocation`.
Layout read_host_file(const Path& file, const std::vector<std::string>& allocation);

// The allocation's nodes under each leaf switch, neighbouring leaves together.
using Leaves = std::vector<std::vector<std::string>>;

// From the output of `scontrol show topology`. Nodes that it lacks come last, as one leaf.
Leaves leaves_in(std::string_view topology, const std::vector<std::string>& allocation);

Layout in_topology_order(const Leaves& leaves);

// These two are for groups of two, and leave out the nodes that get no partner.
Layout paired_within(const Leaves& leaves);
// Each leaf meets as many others as it can, so that a slow one stands out from its partners.
Layout paired_across(Leaves leaves);

}  // namespace fabric_diag

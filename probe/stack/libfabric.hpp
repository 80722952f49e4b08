// libfabric: its providers, and the settings that choose one.
#pragma once

#include "stack/plan.hpp"

namespace fabric_diag {

// Every setting that chooses the provider for this node's MPI, and is set.
std::vector<Setting> provider_settings(const NodeSnapshot& node);
// The core providers that it names, in lower case: "verbs;ofi_rxm" gives verbs, and "lnx" those
// that it links for the way to other nodes.
std::vector<std::string> providers_named(const NodeSnapshot& node, const Setting& setting);
// The providers that drive such a port, the usual one first.
std::vector<std::string> providers_for(LinkLayer layer);
// One that needs no RDMA adapter.
bool is_software_provider(std::string_view provider);
bool allows_a_tcp_provider(const NodeSnapshot& node);

Obstacles ofi_obstacles(const NodeSnapshot& node, const StackFacts& facts, const NamedPort& port);

}  // namespace fabric_diag

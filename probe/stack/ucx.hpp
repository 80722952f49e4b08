// UCX: its transports, and UCX_NET_DEVICES as the job's version reads it.
#pragma once

#include "stack/plan.hpp"

namespace fabric_diag {

// The transports that one word of UCX_TLS stands for: "rc" gives rc_verbs and rc_mlx5.
std::vector<std::string> ucx_transports_meant(std::string_view word);
bool is_ucx_rdma_transport(std::string_view transport);
// One within a node, or for a GPU: it says nothing of the way between nodes.
bool is_ucx_local_transport(std::string_view transport);
bool ucx_tls_allows(const Setting& tls, std::string_view transport);
// What UCX has on this node; without an answer from ucx_info, all that its hardware could give.
std::vector<std::string> ucx_rdma_transports(const NodeSnapshot& node, const StackFacts& facts);

// The first UCX that takes "^" to leave devices out, and a device without its port.
inline constexpr Version kUcxWithDeviceNegation{1, 21, 0};

// False only if the version is known, and older.
bool ucx_may_be_at_least(const StackFacts& facts, const Version& version);

// Whether a word of the list stands for the port or interface of that name.
bool ucx_word_means(const StackFacts& facts, std::string_view word, std::string_view name);

// The active ports that the list leaves.
std::vector<NamedPort> ucx_ports(const NodeSnapshot& node, const StackFacts& facts);
// The interfaces that UCX_TLS and the list leave for TCP.
std::vector<const NetInterface*> ucx_interfaces(const NodeSnapshot& node, const StackFacts& facts);
// From 1.16 UCX keeps off bridges, even named ones, unless it is told otherwise.
bool ucx_skips(const NodeSnapshot& node, const StackFacts& facts, const NetInterface& interface);

Obstacles ucx_obstacles(const NodeSnapshot& node, const StackFacts& facts, const NamedPort& port);

}  // namespace fabric_diag

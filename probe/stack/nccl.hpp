// NCCL and RCCL, as far as a job's settings show them.
#pragma once

#include "stack/plan.hpp"

namespace fabric_diag {

// The variable which shows that NCCL or RCCL carries the job's data over the fabric, if one does.
Setting sign_of_nccl(const NodeSnapshot& node);

// The job itself puts MPI on TCP, as GPU recipes do because MPI only starts their ranks.
bool leaves_fabric_to_nccl(const NodeSnapshot& node, const Plan& plan);

// `list` is NCCL_IB_HCA.
bool nccl_list_allows(const Setting& list, const NamedPort& port);
// Not only by a prefix, which may take in ports that nobody has set up.
bool nccl_list_names_in_full(const NodeSnapshot& node, const NamedPort& port);

// False where its own verbs are turned off, or cannot drive the fabric.
bool nccl_may_read_port_list(const NodeSnapshot& node);
bool nccl_port_list_matches_nothing(const NodeSnapshot& node);
// The active ports that NCCL_IB_HCA leaves.
std::vector<NamedPort> nccl_ports(const NodeSnapshot& node);
// Those that it starts over, and sends over unless it uses RDMA.
std::vector<const NetInterface*> nccl_interfaces(const NodeSnapshot& node);

// For a node whose snapshot has the library. The stack is unknown where a plugin decides.
Plan make_nccl_plan(const NodeSnapshot& node);

}  // namespace fabric_diag

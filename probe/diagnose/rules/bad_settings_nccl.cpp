// bad-transport-setting, for a job that uses NCCL or RCCL
#include "diagnose/rules/bad_settings.hpp"
#include "stack/nccl.hpp"
#include "support/text.hpp"

namespace fabric_diag {

BadSettings bad_nccl_network(const NodeSnapshot& node) {
  const Setting network = nccl_setting(node, "NCCL_NET");
  if (to_lower(network.value) != "ib") return {};
  const Plan plan = make_nccl_plan(node);
  if (!plan.over_tcp) return {};
  const Obstacles& obstacles = plan.obstacles;
  return {{network, "asks for RDMA, which cannot be used",
           obstacles.empty() ? "no port is active" : obstacles.front().fact,
           obstacles.empty() ? network.undo() : obstacles.front().fix}};
}

BadSettings bad_nccl_settings(const NodeCase& one) {
  const NodeSnapshot& node = one.node;
  // A Python program need not call the library that its environment holds.
  const bool is_called = node.nccl && node.nccl->source != NcclSource::Python;
  BadSettings found;
  const Setting& interfaces = one.plan.interface_choice;
  if (interfaces.is_set() && one.plan.interfaces.empty() && !node.interfaces.empty()) {
    // With an address to call, it starts on the interface that leads there.
    const bool breaks = is_called && !nccl_setting(node, "NCCL_COMM_ID").is_set();
    found.push_back({interfaces, "matches no usable device",
                     devices_present(names_of(addressed_interfaces(node))), interfaces.undo(),
                     breaks});
  }
  if (nccl_port_list_matches_nothing(node)) {
    const Setting ports = nccl_setting(node, "NCCL_IB_HCA");
    found.push_back({ports, "matches no usable device",
                     devices_present(names_of(active_ports(node))), ports.undo()});
  }
  append(found, bad_nccl_network(node));
  return found;
}

}  // namespace fabric_diag

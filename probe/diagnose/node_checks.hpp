// The checks that need only one node. Their findings have no " on NODES" yet: pass them through
// merge_across_nodes. They live with the rules that apply them to a job.
#pragma once

#include "stack/hardware.hpp"

namespace fabric_diag {

// `expected` says who has the port active: "it is active on cn[1-3]".
Finding port_down(const NodeSnapshot& node, const NamedPort& port, const std::string& expected);
// Fabric adapters on the PCI bus that have no RDMA device.
Findings check_idle_adapters(const NodeSnapshot& node);
// The port, RDMA device or interface of that name, if it is missing or has no link.
Findings check_device(const NodeSnapshot& node, const std::string& name,
                      const std::string& expected);
// The list may name each kind of node's device, so one that works is enough.
Findings check_expected_devices(const NodeSnapshot& node, const std::vector<std::string>& devices);

// `expected_Gbps` is 0 when nothing is known of it; `source` is, say, "its peers run at".
Findings check_link_rate(const NodeSnapshot& node, const NamedPort& port, double expected_Gbps,
                         const std::string& source);
// A bond that is up, with members that have no link.
Findings check_bond(const NodeSnapshot& node, const NetInterface& bond);

// Each link between the adapter and the CPU, against the lower maximum of its two ends.
Findings check_pcie_path(const NodeSnapshot& node, const std::string& device,
                         const PciPlace& place);
double pcie_MBps(const PcieHop& hop);

// Error counters that rose or are full. One that fell was reset.
Findings check_error_counters(const std::string& host, const CounterSample& earlier,
                              const CounterSample& later);

// Only on a node with an active RDMA port.
Findings check_memlock(const NodeSnapshot& node);
Findings check_shared_memory(const NodeSnapshot& node, std::size_t local_ranks);

}  // namespace fabric_diag

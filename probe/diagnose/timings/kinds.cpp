#include "diagnose/timings/kinds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "stack/hardware.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// The distinct values among the RDMA devices. Beside a fabric of another link layer, those on
// Ethernet serve management or storage.
std::string of_fabric_devices(const NodeSnapshot& node, std::string RdmaDevice::*member) {
  std::set<std::string> on_ethernet;
  std::set<std::string> others;
  for (const NamedPort& port : all_ports(node)) {
    (port.port->link_layer == LinkLayer::Ethernet ? on_ethernet : others)
        .insert(port.device->*member);
  }
  const std::set<std::string>& values = others.empty() ? on_ethernet : others;
  return join({values.begin(), values.end()}, " ");
}

double fastest_link_Gbps(const NodeSnapshot& node) {
  if (const auto port = best_port(node)) return port->port->rate_Gbps;
  int Mbps = 0;
  for (const NetInterface* interface : addressed_interfaces(node)) {
    // A bridge or a tunnel makes its speed up.
    if (interface->kind != InterfaceKind::Bridge) Mbps = std::max(Mbps, interface->speed_Mbps);
  }
  return Mbps / 1000.0;
}

}  // namespace

std::string hardware_of(const NodeSnapshot& node) {
  std::string facts = node.system.cpu_model + "\n" + of_fabric_devices(node, &RdmaDevice::model);
  for (const PciModel& adapter : node.adapters) {
    facts += fmt::format("\n{} {}", adapter.vendor, adapter.device);
  }
  // A job that got more of the adapters may be faster there.
  facts.append(node.denied_devices.size(), '-');
  return digest(facts);
}

std::string placed_kind(const std::string& kind, const std::string& parts) {
  return kind + "+" + digest(parts);
}

std::string kind_with_gpus(const std::string& kind, const NodeSnapshot& node) {
  std::string hardware(hardware_in(kind));
  for (const PciModel& gpu : node.gpus) hardware += fmt::format(" {}:{}", gpu.vendor, gpu.device);
  return placed_kind(digest(hardware), kind + value_of(node.environment, "SLURM_STEP_GPUS"));
}

std::string_view hardware_in(std::string_view kind) {
  return kind.substr(0, kind.find_first_of("+/"));
}

std::vector<Endpoint> endpoints_on(const std::vector<NodeSnapshot>& nodes) {
  // One chip is sold on boards of several speeds. A link counts as what its board does at best, so
  // that a degraded one does not excuse its node.
  const auto board_of = [](const NodeSnapshot& node) {
    return hardware_of(node) + of_fabric_devices(node, &RdmaDevice::board_id);
  };
  std::map<std::string, double> best_Gbps;
  for (const NodeSnapshot& node : nodes) {
    double& best = best_Gbps[board_of(node)];
    best = std::max(best, fastest_link_Gbps(node));
  }
  std::vector<Endpoint> endpoints;
  endpoints.reserve(nodes.size());
  for (const NodeSnapshot& node : nodes) {
    const double Gbps = best_Gbps[board_of(node)];
    const std::string kind = digest(fmt::format("{} {}", hardware_of(node), Gbps));
    endpoints.push_back({static_cast<int>(endpoints.size()), node.name, node.switches,
                         node.nccl ? kind_with_gpus(kind, node) : kind, static_cast<float>(Gbps),
                         node.unit});
  }
  return endpoints;
}

}  // namespace fabric_diag

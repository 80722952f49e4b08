#include "prolog/node_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/node_checks.hpp"
#include "diagnose/wording.hpp"
#include "report/wording.hpp"

namespace fabric_diag {
namespace {

Finding drift(const NodeSnapshot& node, FindingId id, Severity severity, const std::string& device,
              std::string summary, const std::string& expected) {
  Finding finding = make_finding(id, severity, Layer::Device, std::move(summary),
                                 {"the baseline has " + expected},
                                 "put it right or, if it is meant, save the baseline again");
  finding.device = device;
  return blaming(node.name, std::move(finding));
}

Findings as_faults(Findings findings) {
  for (Finding& finding : findings) finding.severity = Severity::Fault;
  return findings;
}

// Each port of a two-port card may be a device of its own, and often only one has a cable.
std::string card_of(const RdmaDevice& device) {
  const std::string& address = device.pci.address;
  return address.empty() ? device.name : address.substr(0, address.rfind('.'));
}

Findings check_every_adapter_is_up(const NodeSnapshot& node) {
  std::map<std::string, std::vector<NamedPort>> cards;
  for (const NamedPort& port : all_ports(node)) cards[card_of(*port.device)].push_back(port);
  const auto may_work = [](const NamedPort& port) {
    return port.active() || port.port->state == PortState::Unknown;
  };
  Findings found = check_idle_adapters(node);
  for (const auto& [card, ports] : cards) {
    if (std::any_of(ports.begin(), ports.end(), may_work)) continue;
    found.push_back(port_down(node, ports.front(), "no port of this adapter is active"));
  }
  return as_faults(std::move(found));
}

Findings check_port_drift(const NodeSnapshot& node, const NamedPort& port,
                          const PortBaseline& expected) {
  Findings found;
  if (port.port->rate_Gbps > 0 && port.port->rate_Gbps < expected.rate_Gbps) {
    found = as_faults(check_link_rate(node, port, expected.rate_Gbps, "the baseline has"));
  }
  const RdmaDevice& device = *port.device;
  const PcieHop link = device.pci.path.empty() ? PcieHop{} : device.pci.path.front();
  if (link.speed_GTps > 0 && link.width > 0 &&
      (link.speed_GTps < expected.pcie_GTps || link.width < expected.pcie_width)) {
    found.push_back(drift(node, FindingId::PcieDegraded, Severity::Fault, device.name,
                          fmt::format("the PCIe link of {} runs at {:g} GT/s x{}", device.name,
                                      link.speed_GTps, link.width),
                          fmt::format("{:g} GT/s x{}", expected.pcie_GTps, expected.pcie_width)));
  } else {
    append(found, check_pcie_path(node, device.name, device.pci));
  }
  if (!expected.firmware.empty() && device.firmware != expected.firmware) {
    found.push_back(drift(node, FindingId::NodeMismatch, Severity::Warning, device.name,
                          fmt::format("{} has firmware {}", device.name, device.firmware),
                          expected.firmware));
  }
  return found;
}

Findings check_ports(const NodeSnapshot& node, const GroupBaseline* baseline) {
  Findings found;
  for (const NamedPort& port : active_ports(node)) {
    if (baseline != nullptr && baseline->ports.count(port.name) != 0) {
      append(found, check_port_drift(node, port, baseline->ports.at(port.name)));
    } else {
      append(found, check_link_rate(node, port, 0, ""));
      append(found, check_pcie_path(node, port.device->name, port.device->pci));
    }
  }
  return found;
}

Findings check_interface_drift(const NodeSnapshot& node, const NetInterface& interface,
                               const InterfaceBaseline& expected) {
  Findings found;
  const std::string& name = interface.name;
  if (expected.mtu > 0 && interface.mtu != expected.mtu) {
    found.push_back(drift(node, FindingId::NodeMismatch, Severity::Fault, name,
                          fmt::format("the MTU of {} is {}", name, interface.mtu),
                          std::to_string(expected.mtu)));
  }
  if (interface.speed_Mbps > 0 && interface.speed_Mbps < expected.speed_Mbps) {
    found.push_back(
        drift(node, FindingId::LinkDegraded, Severity::Fault, name,
              fmt::format("interface {} runs at {:g} Gb/s", name, interface.speed_Mbps / 1000.0),
              fmt::format("{:g} Gb/s", expected.speed_Mbps / 1000.0)));
  }
  return found;
}

Findings check_interfaces(const NodeSnapshot& node, const GroupBaseline* baseline) {
  const std::vector<NamedPort> ports = all_ports(node);
  Findings found;
  for (const NetInterface& interface : node.interfaces) {
    if (!interface.carrier) continue;
    if (baseline != nullptr && baseline->interfaces.count(interface.name) != 0) {
      append(found,
             check_interface_drift(node, interface, baseline->interfaces.at(interface.name)));
    }
    // On a node without RDMA, the Ethernet card is the fabric's.
    if (ports.empty()) append(found, check_pcie_path(node, interface.name, interface.pci));
  }
  return found;
}

Findings check_memlock_ceiling(const NodeSnapshot& node, const GroupBaseline* baseline) {
  Findings found = check_memlock(node);
  const auto& limit = node.limits.memlock_bytes.hard;
  if (baseline == nullptr || !limit) return found;
  if (!found.empty() && found.front().severity == Severity::Fault) return found;
  const auto& expected = baseline->memlock_bytes;
  if (expected && *limit >= *expected) return {};
  if (!found.empty()) return found;
  return {drift(node, FindingId::MemlockLow, Severity::Warning, "",
                "slurmd's locked memory is limited to " + readable_bytes(*limit),
                expected ? readable_bytes(*expected) : "no limit")};
}

Findings check_shm(const NodeSnapshot& node, const GroupBaseline* baseline) {
  const SharedMemory& memory = node.shared_memory;
  // Any job can fill it, so that is only a warning.
  Findings found = check_shared_memory(node, 1);
  if (!memory.writable) return as_faults(std::move(found));
  if (baseline != nullptr && memory.size_bytes > 0 && memory.size_bytes < baseline->shm_bytes / 2) {
    found.push_back(drift(node, FindingId::NodeMismatch, Severity::Warning, "",
                          "/dev/shm holds " + readable_bytes(memory.size_bytes),
                          readable_bytes(baseline->shm_bytes)));
  }
  return found;
}

std::vector<std::string> required_devices(const GroupBaseline* baseline,
                                          const Expectations& expect) {
  if (baseline == nullptr) return expect.devices;
  // A group's own baseline is more exact than what the site expects of all nodes.
  std::vector<std::string> names;
  for (const auto& port : baseline->ports) names.push_back(port.first);
  for (const auto& interface : baseline->interfaces) names.push_back(interface.first);
  return names;
}

}  // namespace

Findings judge_node(NodeSnapshot node, const GroupBaseline* baseline, const Expectations& expect) {
  // A job can raise its soft limit up to the hard one.
  node.limits.memlock_bytes.soft = node.limits.memlock_bytes.hard;
  Findings found = as_faults(check_expected_devices(node, required_devices(baseline, expect)));
  if (baseline == nullptr) append(found, check_every_adapter_is_up(node));
  append(found, check_ports(node, baseline));
  append(found, check_interfaces(node, baseline));
  append(found, check_memlock_ceiling(node, baseline));
  append(found, check_shm(node, baseline));
  return found;
}

Findings tidied(Findings findings, const Config& config) {
  const auto silenced = [&](const Finding& finding) {
    return std::count(config.silence.begin(), config.silence.end(), finding.id) != 0;
  };
  findings.erase(std::remove_if(findings.begin(), findings.end(), silenced), findings.end());
  findings = merge_across_nodes(std::move(findings));
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity > b.severity; });
  return findings;
}

}  // namespace fabric_diag

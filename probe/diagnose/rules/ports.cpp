// port-down
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/node_checks.hpp"
#include "diagnose/rules/rules.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using LikeNodes = std::vector<const NodeCase*>;

Finding device_down(const NodeSnapshot& node, const std::string& device, std::string summary,
                    Lines evidence, const std::string& to_check) {
  Finding finding =
      make_finding(FindingId::PortDown, Severity::Warning, Layer::Device, std::move(summary),
                   std::move(evidence), "ask your site to check " + to_check);
  finding.device = device;
  return blaming(node.name, std::move(finding));
}

std::vector<NamedPort> active_ports_of(const NodeSnapshot& node, LinkLayer layer) {
  std::vector<NamedPort> ports;
  for (const NamedPort& port : active_ports(node)) {
    if (port.port->link_layer == layer) ports.push_back(port);
  }
  return ports;
}

// `peer`, one of `peers`, has more active ports of this layer than `node` has.
Findings ports_lacking(const NodeSnapshot& node, LinkLayer layer, const NodeCase& peer,
                       const std::string& peers, bool may_be_another_kind) {
  Findings found;
  const auto own = all_ports(node);
  const std::string expected = "it is active on " + peers;
  for (const NamedPort& theirs : active_ports_of(peer.node, layer)) {
    const std::string role = role_of(peer.node, theirs);
    auto same = std::find_if(own.begin(), own.end(),
                             [&](const NamedPort& port) { return role_of(node, port) == role; });
    if (same == own.end()) {
      same = std::find_if(own.begin(), own.end(), [&](const NamedPort& port) {
        return port.name == theirs.name && (port.port->link_layer == layer || !port.active());
      });
    }
    // An Ethernet card works without its RDMA driver, and clouds take theirs away for servicing.
    const bool needed = !theirs.on_ethernet() || is_one_of(theirs.name, peer.devices_in_use());
    if (same != own.end()) {
      if (!same->active()) found.push_back(port_down(node, *same, expected));
    } else if (needed && !may_be_another_kind && node.idle_adapters.empty()) {
      found.push_back(device_down(node, theirs.name, "RDMA port " + theirs.name + " is missing",
                                  {expected}, "the adapter and its driver"));
    }
  }
  if (layer != LinkLayer::Ethernet && active_ports_of(node, layer).empty()) {
    for (Finding& finding : found) finding.severity = Severity::Fault;
  }
  return found;
}

// Ports are counted, because a healthy node may be cabled to another port than its peers.
Findings compare_active_ports(const LikeNodes& alike, LinkLayer layer) {
  std::map<std::size_t, LikeNodes> by_count;
  for (const NodeCase* one : alike) {
    by_count[active_ports_of(one->node, layer).size()].push_back(one);
  }
  if (by_count.size() < 2) return {};
  // The most common count above zero; the higher of two that are as common.
  auto usual = by_count.rbegin();
  for (auto other = usual; other != by_count.rend() && other->first > 0; ++other) {
    if (other->second.size() > usual->second.size()) usual = other;
  }
  const LikeNodes& healthy = usual->second;
  Lines peer_names;
  for (const NodeCase* peer : healthy) peer_names.push_back(peer->node.name);
  const std::string peers = host_text(peer_names);

  Findings found;
  for (const auto& [count, nodes] : by_count) {
    if (count >= usual->first) break;
    // One node against one is a loss only if it leaves the node with no port at all.
    const bool another_kind = nodes.size() >= healthy.size() && (nodes.size() > 1 || count > 0);
    for (const NodeCase* one : nodes) {
      append(found, ports_lacking(one->node, layer, *healthy.front(), peers, another_kind));
    }
  }
  return found;
}

// A node on which the job is confined to dead ports. Beside one that works, a dead one may be a
// spare that is open to all jobs.
Findings check_granted_ports(const NodeSnapshot& node, bool peers_have_ports) {
  if (node.denied_devices.empty() || !peers_have_ports) return {};
  Findings found;
  for (const NamedPort& port : all_ports(node)) {
    if (port.on_ethernet() || !active_ports_of(node, port.port->link_layer).empty()) continue;
    found.push_back(port_down(node, port, "the job may open no other adapter there"));
    found.back().severity = Severity::Fault;
  }
  return found;
}

}  // namespace

Finding port_down(const NodeSnapshot& node, const NamedPort& port, const std::string& expected) {
  const RdmaPort& state = *port.port;
  const bool no_manager = state.state == PortState::Init || state.state == PortState::Armed;
  const std::string physical = state.physical_state.empty() ? "" : ", " + state.physical_state;
  return device_down(
      node, port.name, "RDMA port " + port.name + " is not active",
      {fmt::format("its state is {}{}; {}", name_of(state.state), physical, expected)},
      no_manager ? "the subnet manager" : "the cable and the switch port");
}

Findings check_idle_adapters(const NodeSnapshot& node) {
  Findings found;
  for (const PciPlace& adapter : node.idle_adapters) {
    found.push_back(device_down(
        node, adapter.address, "fabric adapter " + adapter.address + " has no RDMA device",
        {adapter.driver.empty() ? "no driver is bound to it" : "its driver is " + adapter.driver},
        "that its RDMA driver is loaded (see dmesg)"));
  }
  return found;
}

Findings check_device(const NodeSnapshot& node, const std::string& name,
                      const std::string& expected) {
  std::vector<NamedPort> ports;
  for (const NamedPort& port : all_ports(node)) {
    if (port.is_called(name)) ports.push_back(port);
  }
  if (std::any_of(ports.begin(), ports.end(), std::mem_fn(&NamedPort::active))) return {};
  if (!ports.empty()) return {port_down(node, ports.front(), expected)};
  const NetInterface* interface = interface_named(node, name);
  if (interface == nullptr) {
    return {device_down(node, name, "device " + name + " is missing", {expected},
                        "the adapter and its driver")};
  }
  if (has_link(*interface)) return {};
  return {device_down(node, name, "interface " + name + " has no link", {expected},
                      "the cable and the switch port")};
}

Findings check_expected_devices(const NodeSnapshot& node, const std::vector<std::string>& devices) {
  Findings found;
  for (const std::string& name : devices) {
    append(found, check_device(node, name, "the site expects jobs to use it"));
  }
  return found.size() == devices.size() ? found : Findings();
}

Findings judge_ports(const Case& job) {
  // Not by NodeSnapshot::kind: a node that has lost its adapter is a kind of its own.
  std::map<std::pair<std::string, bool>, LikeNodes> machines;
  for (const NodeCase& one : job.nodes) {
    if (!one.node.denied_devices.empty()) continue;  // its count of ports is Slurm's choice
    const SystemFacts& system = one.node.system;
    machines[{system.cpu_model + system.online_cpus, has_gpu_driver(one.node)}].push_back(&one);
  }
  Findings found;
  for (const auto& machine : machines) {
    for (std::size_t layer = 0; layer < enum_names(LinkLayer{}).size(); ++layer) {
      append(found, compare_active_ports(machine.second, static_cast<LinkLayer>(layer)));
    }
  }
  const bool some_have_ports =
      std::any_of(job.nodes.begin(), job.nodes.end(),
                  [](const NodeCase& one) { return best_port(one.node).has_value(); });
  for (const NodeCase& one : job.nodes)
    append(found, check_granted_ports(one.node, some_have_ports));
  const auto by_rdma = [](const NodeCase& one) {
    return best_port(one.node) && !one.plan.over_tcp;
  };
  const bool fabric_in_use =
      job.spans_nodes && std::any_of(job.nodes.begin(), job.nodes.end(), by_rdma);
  std::set<std::string> reported;
  for (Finding& finding : found) {
    if (!fabric_in_use) finding.severity = Severity::Warning;
    reported.insert(finding.nodes.front());
  }

  const auto& expected = job.evidence.step.config.expect.devices;
  const auto has_idle = [](const NodeCase& one) { return !one.node.idle_adapters.empty(); };
  const bool all_have_idle = std::all_of(job.nodes.begin(), job.nodes.end(), has_idle);
  for (const NodeCase& one : job.nodes) {
    // A spare adapter beside a working one, on every node alike, is the site's design.
    if (!all_have_idle || !best_port(one.node)) append(found, check_idle_adapters(one.node));
    if (reported.count(one.node.name) != 0 || !job.spans_nodes) continue;
    if (!is_kept_from(one.node, expected))
      append(found, check_expected_devices(one.node, expected));
  }
  return merge_across_nodes(std::move(found));
}

}  // namespace fabric_diag

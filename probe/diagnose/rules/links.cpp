// link-degraded, pcie-degraded and link-errors
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "diagnose/node_checks.hpp"
#include "diagnose/rules/rules.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

Finding link_finding(FindingId id, const std::string& host, const std::string& device,
                     std::string summary, Lines evidence, const std::string& request) {
  Finding finding = make_finding(id, Severity::Warning, Layer::Device, std::move(summary),
                                 std::move(evidence), " ask your site to " + request);
  finding.device = device;
  return blaming(host, std::move(finding));
}

// The rates of one device across the nodes of one kind.
class PeerRates {
 public:
  void add(const NodeSnapshot& node, const std::string& device, double rate) {
    if (rate > 0) ++counts_[{node.kind, device}][rate];
  }

  // The highest rate that more nodes have than have this one, or that any has if this one is alone;
  // else 0. Two groups of the same size may be two ways of cabling.
  double better_than(const NodeSnapshot& node, const std::string& device, double rate) const {
    const auto found = counts_.find({node.kind, device});
    if (found == counts_.end() || rate <= 0) return 0;
    const std::size_t own = found->second.at(rate);
    double better = 0;
    for (const auto& [other, count] : found->second) {
      if (other > rate && (count > own || own == 1)) better = other;
    }
    return better;
  }

 private:
  std::map<std::pair<std::string, std::string>, std::map<double, std::size_t>> counts_;
};

std::string pcie_text(double speed_GTps, int width) {
  return fmt::format("{:g} GT/s x{}", speed_GTps, width);
}

bool has_pcie_link(const PcieHop& hop) {
  return hop.speed_GTps > 0 && hop.max_speed_GTps > 0 && hop.width > 0 && hop.max_width > 0;
}

Finding pcie_finding(const NodeSnapshot& node, const std::string& device, const PcieHop& hop,
                     std::string evidence) {
  return link_finding(
      FindingId::PcieDegraded, node.name, device,
      fmt::format("the PCIe link of {} runs at {}", device, pcie_text(hop.speed_GTps, hop.width)),
      {std::move(evidence)}, "reseat the adapter and check its slot's settings");
}

using Adapters = std::vector<std::pair<std::string, const PciPlace*>>;

// An adapter that carries nothing may slow its link down to save power.
Adapters adapters_that_matter(const NodeCase& one) {
  Adapters adapters;
  for (const NamedPort& port : active_ports(one.node)) {
    if (adapters.empty() || adapters.back().first != port.device->name) {
      adapters.emplace_back(port.device->name, &port.device->pci);
    }
  }
  for (const std::string& name : one.devices_in_use()) {
    const NetInterface* interface = interface_named(one.node, name);
    if (interface == nullptr) continue;
    const auto same_card = [&](const auto& adapter) {
      return adapter.second->address == interface->pci.address;
    };
    if (std::none_of(adapters.begin(), adapters.end(), same_card)) {
      adapters.emplace_back(name, &interface->pci);
    }
  }
  return adapters;
}

double adapter_MBps(const PciPlace& place) {
  return place.path.empty() ? 0 : pcie_MBps(place.path.front());
}

}  // namespace

Findings check_link_rate(const NodeSnapshot& node, const NamedPort& port, double expected_Gbps,
                         const std::string& source) {
  constexpr double kFastestSingleLaneFaultGbps = 50;  // later generations do use one lane
  const RdmaPort& link = *port.port;
  std::string evidence;
  if (link.rate_Gbps > 0 && link.rate_Gbps < expected_Gbps) {
    evidence = fmt::format("{} {:g} Gb/s", source, expected_Gbps);
  } else if (link.link_layer == LinkLayer::InfiniBand && starts_with(link.rate_name, "1X") &&
             link.rate_Gbps <= kFastestSingleLaneFaultGbps) {
    evidence = "only one of the cable's lanes is up";
  } else {
    return {};
  }
  return {link_finding(FindingId::LinkDegraded, node.name, port.name,
                       fmt::format("port {} runs at {}", port.name, rate_text(link)), {evidence},
                       "check the cable and the switch port")};
}

Findings judge_link_rates(const Case& job) {
  PeerRates rates;
  for (const NodeCase& one : job.nodes) {
    for (const NamedPort& port : active_ports(one.node)) {
      rates.add(one.node, port.name, port.port->rate_Gbps);
    }
    for (const NetInterface& interface : one.node.interfaces) {
      rates.add(one.node, interface.name, interface.speed_Mbps / 1000.0);
    }
  }
  return on_each_node(job, [&](const NodeCase& one) {
    const NodeSnapshot& node = one.node;
    Findings found;
    for (const NamedPort& port : active_ports(node)) {
      const double peers = rates.better_than(node, port.name, port.port->rate_Gbps);
      append(found, check_link_rate(node, port, peers, "its peers run at"));
    }
    for (const std::string& name : found.empty() ? one.devices_in_use() : Lines()) {
      const NetInterface* interface = interface_named(node, name);
      if (interface == nullptr) continue;
      const double rate_Gbps = interface->speed_Mbps / 1000.0;
      const double peers = rates.better_than(node, name, rate_Gbps);
      if (peers == 0) continue;
      found.push_back(link_finding(FindingId::LinkDegraded, node.name, name,
                                   fmt::format("interface {} runs at {:g} Gb/s", name, rate_Gbps),
                                   {fmt::format("its peers run at {:g} Gb/s", peers)},
                                   "check the cable and the switch port"));
    }
    return found;
  });
}

double pcie_MBps(const PcieHop& hop) {
  const double payload_share = hop.speed_GTps < 8 ? 8.0 / 10 : 128.0 / 130;  // the line code
  return hop.speed_GTps * hop.width * payload_share * 1000 / 8;
}

Findings check_pcie_path(const NodeSnapshot& node, const std::string& device,
                         const PciPlace& place) {
  // Functions pair up into links; between the pairs lies the inside of a PCIe switch.
  for (std::size_t i = 0; i + 1 < place.path.size(); i += 2) {
    const PcieHop& lower = place.path[i];
    const PcieHop& upper = place.path[i + 1];
    if (!has_pcie_link(lower) || upper.max_speed_GTps <= 0 || upper.max_width <= 0) continue;
    const double speed_GTps = std::min(lower.max_speed_GTps, upper.max_speed_GTps);
    const int width = std::min(lower.max_width, upper.max_width);
    if (lower.speed_GTps >= speed_GTps && lower.width >= width) continue;
    return {pcie_finding(node, device, lower,
                         fmt::format("both ends, {} and {}, can do {}", lower.address,
                                     upper.address, pcie_text(speed_GTps, width)))};
  }
  return {};
}

Findings judge_pcie(const Case& job) {
  PeerRates rates;
  for (const NodeCase& one : job.nodes) {
    for (const auto& [name, place] : adapters_that_matter(one)) {
      rates.add(one.node, name, adapter_MBps(*place));
    }
  }
  return on_each_node(job, [&](const NodeCase& one) {
    Findings found;
    for (const auto& [name, place] : adapters_that_matter(one)) {
      Findings by_ends = check_pcie_path(one.node, name, *place);
      // A virtual machine hides the slot, so there only the peers tell what it can do.
      const double peers = rates.better_than(one.node, name, adapter_MBps(*place));
      if (place->path.size() == 1 && peers > 0) {
        by_ends = {pcie_finding(
            one.node, name, place->path.front(),
            fmt::format("that is {} MB/s; its peers' links carry {} MB/s",
                        readable_number(adapter_MBps(*place)), readable_number(peers)))};
      }
      append(found, std::move(by_ends));
    }
    return found;
  });
}

Findings check_error_counters(const std::string& host, const CounterSample& earlier,
                              const CounterSample& later) {
  Findings found;
  for (const auto& [device, counters] : later.errors) {
    const auto old = earlier.errors.find(device);
    if (old == earlier.errors.end()) continue;
    Lines rises;
    for (const auto& [name, count] : counters) {
      const auto was = old->second.find(name);
      if (was != old->second.end() && count > was->second) {
        rises.push_back(fmt::format("{} rose by {}", name, count - was->second));
      }
    }
    if (rises.empty()) continue;
    found.push_back(link_finding(FindingId::LinkErrors, host, device,
                                 "error counters of " + device + " are rising", {join(rises, ", ")},
                                 "clean or replace the cable"));
  }
  return found;
}

Findings judge_link_errors(const Case& job) {
  Findings found;
  if (job.evidence.inspection) {
    for (const NodeWatch& watch : job.evidence.inspection->nodes) {
      append(found, check_error_counters(watch.host, watch.before, watch.after));
    }
  }
  if (job.probe == nullptr) return merge_across_nodes(std::move(found));
  for (const NodeTraffic& traffic : job.probe->traffic) {
    const CounterSample& first = traffic.idle.errors.empty() ? traffic.before : traffic.idle;
    append(found, check_error_counters(traffic.host, first, traffic.after));
  }
  return merge_across_nodes(std::move(found));
}

}  // namespace fabric_diag

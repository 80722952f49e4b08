// transport-fallback, and slow-fabric where the site has not said what to expect
#include <fmt/core.h>

#include <algorithm>

#include "diagnose/node_checks.hpp"
#include "diagnose/rules/rules.hpp"
#include "stack/intent.hpp"
#include "stack/nccl.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// The way that the bytes took or, when none were sent, would take.
struct Way {
  bool seen = false;
  bool tcp = false;
  Lines devices;
  std::string text;  // "MPI traffic takes eth0 (TCP)"
};

std::optional<Way> way_of(const Case& job, const NodeCase& one) {
  Way way;
  way.seen = one.route != nullptr;
  way.tcp = one.over_tcp();
  if (way.seen) {
    if (one.route->devices.empty()) return std::nullopt;
    way.devices = one.route->devices;
    way.text = fmt::format("{} traffic takes {} ({})", messenger_of(one.node),
                           join(way.devices, ","), name_of(one.route->wire));
    return way;
  }
  if (!job.spans_nodes || one.plan.stack == Stack::Unknown) return std::nullopt;
  way.devices = one.devices_in_use();
  if (way.devices.empty()) return std::nullopt;
  way.text = fmt::format("{} traffic will take {} ({})", messenger_of(one.node),
                         join(way.devices, ","), way.tcp ? "TCP" : "RDMA");
  return way;
}

// An interface counts as its members, and a port as its device and its interfaces.
bool is_among(const NodeSnapshot& node, const std::string& device, const Lines& names) {
  Lines own = {device};
  if (const NetInterface* interface = interface_named(node, device)) {
    append(own, interfaces_below(node, *interface));
  }
  for (const NamedPort& port : all_ports(node)) {
    if (port.name != device) continue;
    own.push_back(port.device->name);
    append(own, port.port->interfaces);
  }
  return std::find_first_of(own.begin(), own.end(), names.begin(), names.end()) != own.end();
}

// Of the bytes seen, all must be right. Of the devices that MPI may choose from, one is enough.
template <class Predicate>
bool goes_astray(const Way& way, Predicate is_right) {
  return way.seen ? !std::all_of(way.devices.begin(), way.devices.end(), is_right)
                  : std::none_of(way.devices.begin(), way.devices.end(), is_right);
}

Finding fallback_of(const Way& way, const std::string& instead) {
  const char* only = is_one_of(instead, way.devices) ? "only " : "";
  Finding finding =
      make_finding(FindingId::TransportFallback, Severity::Warning, Layer::None,
                   fmt::format("{} instead of {}{}", way.text, only, instead), {}, "");
  finding.device = way.devices.front();
  return finding;
}

Finding unused_fabric(const NodeCase& one, const Way& way, const NamedPort& port) {
  Finding finding =
      fallback_of(way, fmt::format("{} ({})", port.name, name_of(wire_of(port.port->link_layer))));
  // On Ethernet, TCP has the same wire as RDMA, and loses less.
  if (way.seen && !port.on_ethernet()) finding.severity = Severity::Fault;
  const Obstacles& obstacles = one.plan.obstacles;
  for (const Obstacle& obstacle : obstacles) finding.evidence.push_back(obstacle.fact);
  if (obstacles.size() == 1) finding.setting = obstacles.front().setting;
  if (obstacles.empty()) {
    finding.evidence = {fmt::format("{} is active at {}, and no setting keeps {} from it",
                                    port.name, rate_text(*port.port), messenger_of(one.node))};
    finding.advice = "run `fabric-diag sweep` to see why the RDMA transports are passed over";
    if (one.node.nccl) {
      // The application may find a plugin or a verbs library that the probe does not.
      finding.severity = Severity::Warning;
      finding.advice =
          "run the job with NCCL_DEBUG=INFO, whose NET/ lines say why RDMA is passed over";
    }
  } else {
    finding.layer = obstacles.front().layer;
    // From the bottom up: forcing a layer onto one that does not work only makes MPI abort.
    finding.advice = obstacles.back().fix;
    if (obstacles.size() > 1) finding.advice += ", then " + obstacles.front().fix;
  }
  if (leaves_fabric_to_nccl(one.node, one.plan)) {
    finding.severity = Severity::Note;
    finding.evidence.push_back("the job asks for that and sets " + sign_of_nccl(one.node).variable +
                               ", so NCCL probably carries its data, and that was not measured");
    finding.advice = "only if MPI itself moves much data: " + finding.advice;
  }
  return finding;
}

Finding wrong_device(const NodeCase& one, const Way& way, const std::string& better,
                     std::string why) {
  Finding finding = fallback_of(way, better);
  finding.layer = Layer::Mpi;
  finding.evidence = {std::move(why)};
  const bool by_nccl_ports = one.node.nccl && !way.tcp;
  const Setting choice =
      by_nccl_ports ? nccl_setting(one.node, "NCCL_IB_HCA") : one.plan.interface_choice;
  if (choice.variable.empty() || (!way.tcp && one.plan.stack != Stack::Ucx && !by_nccl_ports)) {
    finding.advice = "tell your MPI to use " + better + "; `fabric-diag sweep` shows the choices";
    return finding;
  }
  finding.evidence.push_back(choice.is_set() ? "chosen by " + choice.text()
                                             : choice.variable + " is not set");
  // One port would serve all of a node's GPUs.
  finding.advice =
      by_nccl_ports ? "name " + better + " and its like in NCCL_IB_HCA" : choice.change_to(better);
  const Setting exclude = mca_setting(one.node, "btl_tcp_if_exclude");
  if (one.plan.stack == Stack::Btl && exclude.is_set()) {
    finding.evidence.back() = "chosen by " + exclude.text();
    finding.advice = exclude.undo() + ", and " + finding.advice;
  }
  return finding;
}

Findings against_expectation(const NodeCase& one, const Way& way, const Expectations& expect) {
  const Lines& expected = expect.devices;
  const NodeSnapshot& node = one.node;
  const auto is_right = [&](const std::string& device) { return is_among(node, device, expected); };
  const bool astray = goes_astray(way, is_right);
  const std::string why = "the site expects jobs to use " + join(expected, ",");
  for (const NamedPort& port : active_ports(node)) {
    if (!is_right(port.name)) continue;
    if (!way.tcp) return astray ? Findings{wrong_device(one, way, port.name, why)} : Findings();
    if (is_expected_for_rdma(port, expect)) return {unused_fabric(one, way, port)};
  }
  if (!astray) return {};
  for (const NetInterface* interface : addressed_interfaces(node)) {
    if (is_right(interface->name)) return {wrong_device(one, way, interface->name, why)};
  }
  Finding finding = fallback_of(way, join(expected, ","));
  finding.evidence = {why + ", which is not usable here"};
  finding.advice = "ask your site to bring that device up, with an address";
  return {finding};
}

const NetInterface* fastest_interface(const NodeSnapshot& node) {
  const NetInterface* fastest = nullptr;
  for (const NetInterface* interface : addressed_interfaces(node)) {
    // Bridges and other virtual interfaces claim a speed that no wire has.
    const bool wired = !interface->pci.address.empty() || interface->kind == InterfaceKind::Bond ||
                       interface->kind == InterfaceKind::Vlan;
    if (wired && (fastest == nullptr || interface->speed_Mbps > fastest->speed_Mbps)) {
      fastest = interface;
    }
  }
  return fastest;
}

Findings against_interfaces(const NodeCase& one, const Way& way) {
  const NetInterface* fastest = fastest_interface(one.node);
  const auto fast_enough = [&](const std::string& name) {
    const NetInterface* used = interface_named(one.node, name);
    return used == nullptr || used->speed_Mbps <= 0 || 2 * used->speed_Mbps > fastest->speed_Mbps;
  };
  // An MPI that stripes gives a slow interface only its share.
  if (fastest == nullptr || std::any_of(way.devices.begin(), way.devices.end(), fast_enough)) {
    return {};
  }
  return {
      wrong_device(one, way, fastest->name,
                   fmt::format("{} runs at {:g} Gb/s, {} at {:g} Gb/s", way.devices.front(),
                               interface_named(one.node, way.devices.front())->speed_Mbps / 1000.0,
                               fastest->name, fastest->speed_Mbps / 1000.0))};
}

// A device number that is right on one virtual machine can be the Ethernet card's on the next.
Findings against_ports(const NodeCase& one, const Way& way) {
  const auto ports = active_ports(one.node);
  const auto compute = compute_ports(ports);
  if (compute.empty() || compute.front().on_ethernet()) return {};
  const NamedPort& fabric = compute.front();
  const auto is_right = [&](const NamedPort& port) {
    return is_one_of(port.name, way.devices) &&
           (!port.on_ethernet() || 2 * port.port->rate_Gbps > fabric.port->rate_Gbps);
  };
  if (std::any_of(ports.begin(), ports.end(), is_right)) return {};
  return {wrong_device(one, way, fabric.name,
                       fmt::format("{} is Ethernet, and {} runs at {}", way.devices.front(),
                                   fabric.name, rate_text(*fabric.port)))};
}

Findings against_hardware(const NodeCase& one, const Way& way, bool others_use_rdma) {
  if (!way.tcp) return against_ports(one, way);
  const auto port = best_port(one.node);
  if (port && (others_use_rdma || has_rdma_fabric(one.node, {}))) {
    return {unused_fabric(one, way, *port)};
  }
  Findings found = against_interfaces(one, way);
  if (!port || !found.empty()) return found;
  Finding offer = unused_fabric(one, way, *port);
  offer.severity = Severity::Note;
  offer.evidence.emplace_back("the card offers RDMA, but nothing shows that it was set up");
  offer.advice = "only if your site supports RDMA on this network: " + offer.advice;
  return {offer};
}

// Empty unless the node has a fabric, and the job may open none of it.
std::optional<Finding> denied_fabric(const NodeSnapshot& node, const Way& way,
                                     const Expectations& expect) {
  if (!way.tcp || node.denied_devices.empty()) return std::nullopt;
  NodeSnapshot of_others = node;
  of_others.rdma_devices = node.denied_devices;
  const auto port = best_port(of_others);
  if (!port || !has_rdma_fabric(of_others, expect)) return std::nullopt;
  const auto is_alike = [&](const NamedPort& own) {
    return own.port->link_layer == port->port->link_layer;
  };
  const auto own = all_ports(node);
  if (std::any_of(own.begin(), own.end(), is_alike)) return std::nullopt;

  Finding finding = fallback_of(way, std::string(name_of(wire_of(port->port->link_layer))));
  finding.layer = Layer::Device;
  finding.evidence = {"this job may open none of the adapters: " +
                      join(names_of(active_ports(of_others)), ", ")};
  finding.advice =
      "ask Slurm for one, as with --gres=nic:1; `sinfo -o %G` shows the name. If it lists none, "
      "ask your site to check the device files' permissions";
  return finding;
}

// What the slowest of the RDMA ports in use, with its PCIe link, can carry; 0 if that is unknown.
double rdma_ceiling_MBps(const Case& job) {
  std::optional<double> ceiling;
  for (const NodeCase& one : job.nodes) {
    if (one.route == nullptr || !is_rdma(one.route->wire)) return 0;
    for (const NamedPort& port : active_ports(one.node)) {
      if (!is_one_of(port.name, one.route->devices)) continue;
      // A CPU, not the port, limits these software devices.
      if (starts_with(port.name, "rxe") || starts_with(port.name, "siw")) return 0;
      // The type of instance limits this one, whatever rate it shows.
      if (port.is_efa()) return 0;
      double rate_MBps = port.port->rate_Gbps * 1000 / 8;
      for (const PcieHop& hop : port.device->pci.path) {
        if (pcie_MBps(hop) > 0) rate_MBps = std::min(rate_MBps, pcie_MBps(hop));
      }
      ceiling = std::min(ceiling.value_or(rate_MBps), rate_MBps);
    }
  }
  return ceiling.value_or(0);
}

Findings fallbacks_on(const Case& job, const NodeCase& one) {
  const Expectations& expect = job.evidence.step.config.expect;
  const auto way = way_of(job, one);
  if (!way) return {};
  // The only port that moves while a running job is watched may be its file system's.
  if (job.activity && way->seen && !way->tcp && expect.devices.empty()) return {};
  if (auto denied = denied_fabric(one.node, *way, expect)) return {std::move(*denied)};
  const auto& routes = job.transport.routes;
  const bool others_use_rdma = std::any_of(routes.begin(), routes.end(),
                                           [](const Route& route) { return is_rdma(route.wire); });
  // The site's list is for MPI, and GPUs may have RDMA ports of their own.
  const bool is_gpus_rdma = one.node.nccl && !way->tcp;
  return expect.devices.empty() || is_kept_from(one.node, expect.devices) || is_gpus_rdma
             ? against_hardware(one, *way, others_use_rdma)
             : against_expectation(one, *way, expect);
}

}  // namespace

Findings judge_fallback(const Case& job) {
  return on_each_node(job, [&](const NodeCase& one) { return fallbacks_on(job, one); });
}

Findings judge_nccl_beside_mpi(const Case& job) {
  return on_each_node(job, [&](const NodeCase& one) -> Findings {
    if (!one.node.nccl_beside_mpi) return {};
    NodeSnapshot node = one.node;
    node.nccl = node.nccl_beside_mpi;
    const NodeCase for_nccl{node, one.topology, one.facts, make_nccl_plan(node), nullptr};
    const Plan& plan = for_nccl.plan;
    // What the node itself lacks is said of MPI already, and so is a list that matches nothing.
    if (nccl_port_list_matches_nothing(node)) return {};
    const bool is_by_setting = plan.over_tcp
                                   ? !plan.obstacles.empty() || plan.interface_choice.is_set()
                                   : nccl_setting(node, "NCCL_IB_HCA").is_set();
    return is_by_setting ? fallbacks_on(job, for_nccl) : Findings();
  });
}

Findings judge_fabric_rate(const Case& job) {
  if (!job.mpi_worked || job.evidence.step.config.expect.bandwidth_MBps) return {};
  // The best pair, because the others may have shared an uplink with the probe's own traffic.
  double best_MBps = 0;
  for (const PairTiming& pair : job.probe->timings.pairs) {
    best_MBps = std::max<double>(best_MBps, pair.bandwidth_MBps);
  }
  const double ceiling_MBps = rdma_ceiling_MBps(job);
  if (best_MBps <= 0 || best_MBps >= ceiling_MBps / 2) return {};
  Finding finding = make_finding(
      FindingId::SlowFabric, Severity::Warning, Layer::Device,
      fmt::format("the best pair reaches {} MB/s over RDMA", readable_number(best_MBps)),
      {fmt::format("the ports and their PCIe links can carry {} MB/s",
                   readable_number(ceiling_MBps))},
      "run `fabric-diag sweep`; if no transport does better, send this report to your site");
  for (const NodeCase& one : job.nodes) finding.nodes.push_back(one.node.name);
  return {finding};
}

}  // namespace fabric_diag

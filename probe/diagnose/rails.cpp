#include "diagnose/rails.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "diagnose/other_traffic.hpp"
#include "diagnose/route.hpp"
#include "diagnose/timings.hpp"
#include "diagnose/wording.hpp"
#include "stack/intent.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::vector<Route> routes_by_node(const ProbeRun& probe, const std::vector<NodeTraffic>& traffic) {
  std::map<std::string, const NodeSnapshot*> snapshots;
  for (const NodeSnapshot& node : probe.nodes) snapshots[node.name] = &node;
  std::vector<Route> routes;
  for (const NodeTraffic& one : traffic) {
    if (snapshots.count(one.host) != 0)
      routes.push_back(route_by_counters(*snapshots[one.host], one));
  }
  return routes;
}

// Those that someone named, and those that carried bytes apart from the management network.
std::vector<std::string> tcp_rails(const NodeSnapshot& node, const Route& route,
                                   const Expectations& expect) {
  std::vector<std::string> named = expect.devices;
  for (const Setting& choice :
       {mca_setting(node, "btl_tcp_if_include"), ucx_setting(node, "UCX_NET_DEVICES")}) {
    if (choice.includes()) append(named, choice.names());
  }
  std::vector<std::string> rails;
  for (const NetInterface* interface : addressed_interfaces(node)) {
    const auto addresses = ipv4_addresses(*interface);
    const bool manages = std::any_of(addresses.begin(), addresses.end(), [&](const auto& address) {
      return is_one_of(address, node.system.hostname_addresses);
    });
    const auto means_it = [&](const std::string& word) {
      return list_word_means(word, *interface);
    };
    if (std::any_of(named.begin(), named.end(), means_it) ||
        (!manages && is_one_of(interface->name, route.devices))) {
      rails.push_back(interface->name);
    }
  }
  return rails;
}

std::vector<std::string> shared_tcp_rails(const ProbeRun& probe, const Route& route,
                                          const Expectations& expect) {
  std::vector<std::string> shared = tcp_rails(probe.nodes.front(), route, expect);
  for (auto node = probe.nodes.begin(); node != probe.nodes.end() && shared.size() > 1; ++node) {
    const std::vector<std::string> own = tcp_rails(*node, route, expect);
    shared.erase(std::remove_if(shared.begin(), shared.end(),
                                [&](const std::string& rail) { return !is_one_of(rail, own); }),
                 shared.end());
  }
  if (shared.size() < 2) shared.clear();
  return shared;
}

// What most nodes would choose, so that a port whose rate has dropped on one of them stays a rail,
// and what MPI was seen to use.
std::vector<RailRun> port_rails(const ProbeRun& probe, const Route& route,
                                const Expectations& expect) {
  std::map<std::string, std::size_t> chosen_on;
  std::map<std::string, std::size_t> active_on;
  for (const NodeSnapshot& node : probe.nodes) {
    for (const std::string& port : names_of(chosen_ports(node, expect))) ++chosen_on[port];
    for (const NamedPort& port : active_ports(node)) {
      // Where nodes number their devices differently, one name can be InfiniBand or Ethernet.
      ++active_on[port.name + std::string(name_of(port.port->link_layer))];
    }
  }
  const bool over_tcp = route.wire == Wire::Tcp || route.wire == Wire::Ipoib;
  const NodeSnapshot& first = probe.nodes.front();
  if (over_tcp && !has_rdma_fabric(first, expect)) return {};
  const Lines own = names_of(chosen_ports(first, expect));
  std::vector<RailRun> rails;
  for (const NamedPort& port : all_ports(first)) {
    const bool usual = 2 * chosen_on[port.name] >= probe.nodes.size();
    const bool everywhere =
        active_on[port.name + std::string(name_of(port.port->link_layer))] == probe.nodes.size();
    if (!is_one_of(port.name, own) && !(usual && everywhere) &&
        !is_one_of(port.name, route.devices)) {
      continue;
    }
    RailRun& rail = rails.emplace_back();
    rail.device = port.name;
    if (!everywhere) rail.problem = "not every node has such a port active under this name";
    if (over_tcp) rail.problem = "MPI does not use RDMA here";
  }
  if (rails.size() < 2) rails.clear();
  return rails;
}

// A setting only asks for a device. Timings of another must not be put down to this one.
std::string why_untested(const ProbeRun& probe, const RailRun& rail) {
  if (rail.timings.pairs.empty())
    return rail.problem.empty() ? "nothing was measured" : rail.problem;
  for (const Route& route : routes_by_node(probe, rail.traffic)) {
    if (!route.devices.empty() && !is_one_of(rail.device, route.devices)) {
      return "this MPI ignored the choice of device and used " + join(route.devices, ", ");
    }
  }
  return "";
}

// With all rails at once, a node's one slow rail may spoil only some of its pairs.
bool covers(const Finding& of_rail, const Finding& vaguer) {
  if (!vaguer.device.empty()) return false;
  if (of_rail.id == FindingId::SlowNode &&
      (vaguer.id == FindingId::SlowPair || vaguer.id == FindingId::SlowLink)) {
    return of_rail.nodes.size() == 1 && is_one_of(of_rail.nodes.front(), vaguer.nodes);
  }
  return vaguer.id == of_rail.id && vaguer.nodes == of_rail.nodes;
}

// `of_rails` has what each rail showed, with its device. What several show alike is one finding,
// and what all show is the node's and no rail's.
void add_rail_findings(Findings of_rails, std::size_t rails_probed, Findings& findings) {
  std::map<std::pair<FindingId, Lines>, Lines> devices_by_finding;
  for (const Finding& finding : of_rails) {
    devices_by_finding[{finding.id, finding.nodes}].push_back(finding.device);
  }
  for (Finding& finding : of_rails) {
    const Lines& devices = devices_by_finding[{finding.id, finding.nodes}];
    if (finding.device != devices.front()) continue;
    const auto is_covered = [&](const Finding& vaguer) { return covers(finding, vaguer); };
    findings.erase(std::remove_if(findings.begin(), findings.end(), is_covered), findings.end());
    const bool on_all = devices.size() > 1 && devices.size() == rails_probed;
    finding.summary = fmt::format("on {}, {}", on_all ? "each adapter probed" : join(devices, ", "),
                                  finding.summary);
    if (devices.size() > 1) finding.device.clear();
    findings.push_back(std::move(finding));
  }
}

}  // namespace

bool has_several_rails(const NodeSnapshot& node, const Expectations& expect) {
  return !node.nccl && chosen_ports(node, expect).size() > 1 &&
         (has_rdma_fabric(node, expect) || has_gpu_driver(node));
}

std::vector<RailRun> rails_of(const ProbeRun& probe, const Expectations& expect) {
  if (probe.outcome != ProbeOutcome::Measured || probe.nodes.size() < 2) return {};
  if (node_with_nccl(probe.nodes) != nullptr) return {};  // each GPU takes its own
  const std::vector<Route> routes = routes_by_node(probe, probe.traffic);
  const Route route = routes.empty() ? Route() : routes.front();
  std::vector<RailRun> rails = port_rails(probe, route, expect);
  if (is_rdma(route.wire)) return rails;
  for (const std::string& interface : shared_tcp_rails(probe, route, expect)) {
    rails.push_back({interface, "", {}, {}});
  }
  return rails;
}

bool judge_rails(const Evidence& evidence, Transport& transport, Findings& findings) {
  if (!evidence.probe) return false;
  std::map<std::string, std::vector<std::string>> untested_by_reason;
  std::vector<std::string> untested;
  Findings of_rails;
  bool undecided = false;
  for (const RailRun& run : evidence.probe->rails) {
    Rail& rail = transport.rails.emplace_back();
    rail.device = run.device;
    rail.untested_because = why_untested(*evidence.probe, run);
    if (!rail.untested_because.empty()) {
      untested_by_reason[rail.untested_because].push_back(run.device);
      untested.push_back(run.device);
      continue;
    }
    // One rail alone need not reach what the site expects of all, so slow-fabric is not asked for.
    TimingJudgement judgement = judge_timings(run.timings, {});
    excuse_busy_links(
        run.traffic, [&](const std::string& /*host*/) { return Lines{run.device}; }, judgement);
    rail.pairs_measured = judgement.coverage.pairs_measured;
    rail.median_bandwidth_MBps = judgement.median_bandwidth_MBps;
    if (judgement.undecided) {
      undecided = true;
      rail.untested_because = "something looked slow, and could be neither confirmed nor cleared";
      untested_by_reason[rail.untested_because].push_back(run.device);
      untested.push_back(run.device);
    }
    for (Finding& finding : judgement.findings) {
      finding.device = run.device;
      if (finding.severity != Severity::Note) of_rails.push_back(std::move(finding));
    }
  }
  add_rail_findings(std::move(of_rails), transport.rails.size() - untested.size(), findings);
  if (untested.empty()) return false;
  Lines reasons;
  for (const auto& [reason, devices] : untested_by_reason) {
    reasons.push_back(join(devices, ", ") + ": " + reason);
  }
  findings.push_back(make_finding(FindingId::AdaptersUntested, Severity::Note, Layer::Device,
                                  "not probed on their own: " + join(untested, ", "), reasons,
                                  "give `fabric-diag run` a larger --budget, or choose the device "
                                  "in the way that your MPI documents"));
  return undecided;
}

}  // namespace fabric_diag

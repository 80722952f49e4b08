#include "diagnose/running/movement.hpp"

#include <algorithm>
#include <set>

#include "stack/hardware.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Less than this may be a launcher's or a library's housekeeping, and says nothing of MPI's route.
constexpr std::uint64_t kLeastTellingBytes = 64 << 10;

double window_of(const NodeWatch& watch) {
  return std::max(watch.after.seconds - watch.before.seconds, 1e-3);
}

std::map<std::string, double> moving_devices(
    const NodeWatch& watch, std::map<std::string, TrafficCount> CounterSample::*kind) {
  std::map<std::string, double> rates;
  for (const auto& [name, last] : watch.after.*kind) {
    const auto first = (watch.before.*kind).find(name);
    if (name == "lo" || first == (watch.before.*kind).end()) continue;
    const double bytes = static_cast<double>(last.sent + last.received) -
                         static_cast<double>(first->second.sent + first->second.received);
    if (bytes / window_of(watch) >= kChatterBytesPerSecond) rates[name] = bytes / window_of(watch);
  }
  return rates;
}

bool any_rank_holds_rdma(const NodeWatch& watch) {
  return std::any_of(watch.ranks.begin(), watch.ranks.end(),
                     [](const WatchedRank& rank) { return rank.holds_rdma; });
}

double summed_rate(const std::map<std::string, double>& rates) {
  double sum = 0;
  for (const auto& entry : rates) sum += entry.second;
  return sum;
}

Route route_over_ports(const NodeSnapshot& node, const NodeWatch& watch) {
  constexpr double kLeastShareOfBusiest = 0.25;  // a port with less may only serve a file system
  const auto rates = moving_ports(watch);
  double busiest = 0;
  for (const auto& entry : rates) busiest = std::max(busiest, entry.second);
  Route route{{}, Wire::Unknown, {}, "port counters, which also count what other jobs send"};
  for (const NamedPort& port : active_ports(node)) {
    const auto rate = rates.find(port.name);
    if (rate == rates.end() || rate->second < kLeastShareOfBusiest * busiest) continue;
    route.wire = wire_of(port.port->link_layer);
    route.devices.push_back(port.name);
  }
  return route;
}

Route route_over_sockets(const NodeSnapshot& node, const NodeWatch& watch,
                         const std::map<std::string, AddressPlace>& places) {
  Route route{{}, Wire::Unknown, {}, "the ranks' own TCP connections"};
  for (const SocketTraffic& traffic : watch.sockets) {
    const auto own = places.find(traffic.address);
    const auto peer = places.find(traffic.busiest_peer);
    if (traffic.bytes < kLeastTellingBytes || own == places.end() || peer == places.end() ||
        peer->second.node == node.name) {
      continue;
    }
    const NetInterface* interface = interface_named(node, own->second.interface);
    if (interface == nullptr || is_one_of(interface->name, route.devices)) continue;
    route.wire = interface->kind == InterfaceKind::Ipoib ? Wire::Ipoib : Wire::Tcp;
    route.devices.push_back(interface->name);
  }
  std::sort(route.devices.begin(), route.devices.end());
  return route;
}

Route route_of(const NodeSnapshot& node, const NodeWatch& watch,
               const std::map<std::string, AddressPlace>& places) {
  Route tcp = route_over_sockets(node, watch, places);
  if (!any_rank_holds_rdma(watch)) return tcp;
  // With both in use there is no telling which is MPI's, and IPoIB moves the port's counters too.
  return tcp.devices.empty() ? route_over_ports(node, watch) : Route();
}

}  // namespace

std::map<std::string, double> moving_interfaces(const NodeWatch& watch) {
  return moving_devices(watch, &CounterSample::interfaces);
}

std::map<std::string, double> moving_ports(const NodeWatch& watch) {
  return moving_devices(watch, &CounterSample::rdma_ports);
}

double mean_job_bytes_per_second(const Inspection& inspection) {
  double on_devices = 0;
  double on_sockets = 0;
  for (const NodeWatch& watch : inspection.nodes) {
    if (any_rank_holds_rdma(watch)) on_devices += summed_rate(moving_ports(watch));
    if (!watch.sockets_problem.empty()) on_devices += summed_rate(moving_interfaces(watch));
    for (const SocketTraffic& traffic : watch.sockets) {
      on_sockets += static_cast<double>(traffic.bytes) / window_of(watch);
    }
  }
  // Among many nodes, some are always talking to a file system or a monitor.
  const auto nodes = static_cast<double>(inspection.nodes.size());
  return (on_sockets + (on_devices < kChatterBytesPerSecond * nodes ? 0 : on_devices)) / nodes;
}

bool traffic_is_visible(const NodeWatch& watch) {
  const auto& ports = watch.after.rdma_ports;
  const bool counts = std::any_of(ports.begin(), ports.end(),
                                  [](const auto& port) { return port.second.sent > 0; });
  return watch.sockets_problem.empty() && (counts || !any_rank_holds_rdma(watch));
}

std::map<std::string, AddressPlace> places_of_addresses(const std::vector<NodeSnapshot>& nodes) {
  std::map<std::string, AddressPlace> places;
  for (const NodeSnapshot& node : nodes) {
    for (const NetInterface& interface : node.interfaces) {
      for (const std::string& address : interface.addresses) {
        places.emplace(address.substr(0, address.find('/')),
                       AddressPlace{node.name, interface.name});
      }
    }
  }
  return places;
}

Transport inspected_transport(const Evidence& evidence) {
  Transport transport;
  if (!evidence.inspection || evidence.nodes.size() < 2) return transport;
  const auto places = places_of_addresses(evidence.nodes);
  std::map<std::string_view, const NodeWatch*> watches;
  for (const NodeWatch& watch : evidence.inspection->nodes) watches[watch.host] = &watch;
  std::map<std::pair<Wire, std::vector<std::string>>, Route> routes;
  std::set<std::string> devices;
  for (const NodeSnapshot& node : evidence.nodes) {
    if (watches.count(node.name) == 0) continue;
    const Route route = route_of(node, *watches[node.name], places);
    if (route.devices.empty()) continue;
    routes.try_emplace({route.wire, route.devices}, route).first->second.nodes.push_back(node.name);
    devices.insert(route.devices.begin(), route.devices.end());
  }
  if (routes.empty()) return transport;
  for (auto& entry : routes) transport.routes.push_back(std::move(entry.second));
  std::stable_sort(transport.routes.begin(), transport.routes.end(),
                   [](const Route& a, const Route& b) { return a.nodes.size() > b.nodes.size(); });
  transport.devices.assign(devices.begin(), devices.end());
  transport.summary =
      std::string(name_of(transport.routes.front().wire)) + " on " + join(transport.devices, ",");
  return transport;
}

}  // namespace fabric_diag

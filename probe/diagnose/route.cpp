#include "diagnose/route.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "stack/hardware.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Shares are fractions of the probe's payload.
constexpr double kLeastRailShare = 0.04;  // above Slurm's chatter, below one rail of sixteen
constexpr double kLeastExplainedShare = 0.7;
constexpr double kWholeShare = 0.95;
constexpr double kMostOverheadShare = 1.5;  // headers and retransmissions; more is someone else's
constexpr std::uint64_t kLeastPayloadBytes = 64 << 10;

struct Carrier {
  std::string name;
  Wire wire = Wire::Unknown;
  double share = 0;
};
using Carriers = std::vector<Carrier>;
using CountsByDevice = std::map<std::string, TrafficCount>;

// A counter that went down was reset, and tells nothing.
double counter_rise(const CountsByDevice& from, const CountsByDevice& to, const std::string& device,
                    std::uint64_t TrafficCount::*direction) {
  const auto first = from.find(device);
  const auto last = to.find(device);
  if (first == from.end() || last == to.end()) return 0;
  const std::uint64_t start = first->second.*direction;
  return static_cast<double>(std::max(start, last->second.*direction) - start);
}

// The lesser of the two directions: the probe's traffic goes both ways, and a file transfer's not.
double share_of(const NodeTraffic& traffic, CountsByDevice CounterSample::*kind,
                const std::string& device) {
  const double idle_seconds = traffic.before.seconds - traffic.idle.seconds;
  const double busy_seconds = traffic.after.seconds - traffic.before.seconds;
  std::optional<double> share;
  for (const auto direction : {&TrafficCount::sent, &TrafficCount::received}) {
    if (traffic.payload.*direction < kLeastPayloadBytes) continue;
    const double idle = counter_rise(traffic.idle.*kind, traffic.before.*kind, device, direction);
    const double own = kMostOverheadShare * static_cast<double>(traffic.warm_up.*direction);
    const double others =
        idle_seconds > 0 && idle > own ? (idle - own) / idle_seconds * busy_seconds : 0;
    const double moved = counter_rise(traffic.before.*kind, traffic.after.*kind, device, direction);
    const double part = (moved - others) / static_cast<double>(traffic.payload.*direction);
    share = std::min(share.value_or(part), part);
  }
  return std::max(share.value_or(0), 0.0);
}

bool is_over_ipoib(const NodeSnapshot& node, const NetInterface& interface) {
  if (interface.kind == InterfaceKind::Ipoib) return true;
  const auto below = interfaces_below(node, interface);
  return std::any_of(below.begin(), below.end(), [&](const std::string& name) {
    const NetInterface* lower = interface_named(node, name);
    return lower != nullptr && lower->kind == InterfaceKind::Ipoib;
  });
}

// Bytes that two counters saw belong to one of them: IPoIB's to the interface and not to its port,
// RoCE's to the port and not to its interface.
Carriers rdma_carriers(const NodeSnapshot& node, const NodeTraffic& traffic,
                       std::map<std::string, double>& interface_shares) {
  Carriers carriers;
  for (const NamedPort& port : all_ports(node)) {
    double share = share_of(traffic, &CounterSample::rdma_ports, port.name);
    for (const std::string& name : port.port->interfaces) {
      double& interface_share = interface_shares[name];
      if (port.port->link_layer == LinkLayer::Ethernet) {
        interface_share = std::max(interface_share - share, 0.0);
      } else {
        share -= interface_share;
      }
    }
    if (share >= kLeastRailShare) {
      carriers.push_back({port.name, wire_of(port.port->link_layer), share});
    }
  }
  return carriers;
}

Carriers all_carriers(const NodeSnapshot& node, const NodeTraffic& traffic) {
  std::map<std::string, double> shares;
  for (const auto& entry : traffic.after.interfaces) {
    shares[entry.first] = share_of(traffic, &CounterSample::interfaces, entry.first);
  }
  Carriers carriers = rdma_carriers(node, traffic, shares);
  // A bond, VLAN or bridge stands for the interfaces under it.
  std::map<std::string, double> own = shares;
  for (const NetInterface& interface : node.interfaces) {
    for (const std::string& lower : interface.lower) own[lower] -= shares[interface.name];
  }
  for (const NetInterface& interface : node.interfaces) {
    const double share = own[interface.name];
    if (interface.kind == InterfaceKind::Loopback || share < kLeastRailShare) continue;
    if (interface.addresses.empty()) continue;
    carriers.push_back(
        {interface.name, is_over_ipoib(node, interface) ? Wire::Ipoib : Wire::Tcp, share});
  }
  std::stable_sort(carriers.begin(), carriers.end(),
                   [](const Carrier& a, const Carrier& b) { return a.share > b.share; });
  return carriers;
}

double total_share(const Carriers& carriers) {
  return std::accumulate(carriers.begin(), carriers.end(), 0.0,
                         [](double sum, const Carrier& carrier) { return sum + carrier.share; });
}

// The busiest, until they account for all of the payload.
Carriers busiest_carriers(const Carriers& carriers) {
  Carriers enough;
  for (const Carrier& carrier : carriers) {
    if (total_share(enough) < kWholeShare) enough.push_back(carrier);
  }
  return enough;
}

// Beside other traffic: the one device, or the rails of one kind, that moved just the payload.
Carriers carriers_that_fit(const Carriers& carriers) {
  std::vector<Carriers> candidates;
  std::map<Wire, Carriers> rails;
  for (const Carrier& carrier : carriers) {
    candidates.push_back({carrier});
    if (carrier.share < kWholeShare) rails[carrier.wire].push_back(carrier);
  }
  for (const auto& entry : rails) candidates.push_back(entry.second);
  std::vector<Carriers> fitting;
  std::copy_if(candidates.begin(), candidates.end(), std::back_inserter(fitting),
               [](const Carriers& candidate) { return total_share(candidate) >= kWholeShare; });
  // One that alone moved enough is certain, however much more it moved.
  if (fitting.size() == 1) return fitting.front();
  const auto too_busy = [](const Carriers& candidate) {
    return total_share(candidate) > kMostOverheadShare;
  };
  fitting.erase(std::remove_if(fitting.begin(), fitting.end(), too_busy), fitting.end());
  return fitting.size() == 1 ? fitting.front() : Carriers();
}

Route unknown_route(std::string basis) { return {{}, Wire::Unknown, {}, std::move(basis)}; }

}  // namespace

Route route_by_counters(const NodeSnapshot& node, const NodeTraffic& traffic) {
  if (std::max(traffic.payload.sent, traffic.payload.received) < kLeastPayloadBytes) {
    return unknown_route("the probe moved too few bytes to show in the counters");
  }
  const Carriers all = all_carriers(node, traffic);
  const double total = total_share(all);
  if (total < kLeastExplainedShare) return unknown_route("no counter explains the probe's bytes");
  const Carriers chosen =
      total > kMostOverheadShare ? carriers_that_fit(all) : busiest_carriers(all);
  if (chosen.empty()) return unknown_route("other traffic hides the probe's bytes");

  Route route{{}, chosen.front().wire, {}, "device counters around the probe's transfers"};
  for (const Carrier& carrier : chosen) route.devices.push_back(carrier.name);
  std::sort(route.devices.begin(), route.devices.end());
  return route;
}

double others_MBps(const NodeTraffic& traffic, const std::vector<std::string>& devices) {
  const double seconds = traffic.after.seconds - traffic.before.seconds;
  double most_bytes = 0;
  for (const auto direction : {&TrafficCount::sent, &TrafficCount::received}) {
    double bytes = -kMostOverheadShare * static_cast<double>(traffic.payload.*direction);
    for (const auto kind : {&CounterSample::interfaces, &CounterSample::rdma_ports}) {
      for (const std::string& device : devices)
        bytes += counter_rise(traffic.before.*kind, traffic.after.*kind, device, direction);
    }
    most_bytes = std::max(most_bytes, bytes);
  }
  return seconds > 0 ? most_bytes / seconds / 1e6 : 0;
}

}  // namespace fabric_diag

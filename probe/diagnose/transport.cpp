#include "diagnose/transport.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/route.hpp"
#include "diagnose/running/movement.hpp"
#include "stack/library_words.hpp"
#include "stack/ucx.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// "rc_mlx5/mlx5_0:1" is a transport and a device.
std::string lane_transport(const std::string& lane) { return lane.substr(0, lane.find('/')); }
std::string lane_device(const std::string& lane) { return lane.substr(lane.find('/') + 1); }

bool library_names_only_rdma(const std::vector<LibraryWord>& words) {
  std::size_t rdma = 0;
  std::size_t other = 0;
  for (const LibraryWord& word : words) {
    if (word.name == kUcxWord) ++(is_ucx_rdma_transport(lane_transport(word.value)) ? rdma : other);
    if (word.name == kBtlWord) ++(word.value == "openib" ? rdma : other);
    if (word.name == kNcclNetworkWord) ++(starts_with(word.value, "IB") ? rdma : other);
    if (word.name == kProviderWord) {
      // "verbs;ofi_rxm", "shm+cxi:lnx"
      const auto parts = split(word.value, ";+:");
      const auto is_rdma_core = [](const std::string& part) {
        return is_one_of(part, {"verbs", "cxi", "efa", "psm2", "opx"});
      };
      ++(std::any_of(parts.begin(), parts.end(), is_rdma_core) ? rdma : other);
    }
  }
  return rdma > 0 && other == 0;
}

// Soft-RoCE moves its interface's counters as TCP does, some adapters count no RDMA bytes, and a
// port shows its counters only in its own network namespace.
void correct_by_library(const NodeSnapshot& node, const std::vector<LibraryWord>& words,
                        Route& route) {
  if (is_rdma(route.wire)) return;
  const auto lanes = words_named(words, kUcxWord);
  std::vector<std::string> ports;
  Route by_word{{}, Wire::Unknown, {}, "the library's word; no counter shows it"};
  for (const NamedPort& port : active_ports(node)) {
    const auto on_port = [&](const std::string& name) { return port.is_called(name); };
    const auto named = [&](const std::string& lane) { return lane_device(lane) == port.name; };
    const bool may_be = lanes.empty() || std::any_of(lanes.begin(), lanes.end(), named);
    if (may_be && !lanes.empty()) {
      by_word.wire = wire_of(port.port->link_layer);
      by_word.devices.push_back(port.name);
    }
    if (may_be && port.port->link_layer == LinkLayer::Ethernet &&
        std::any_of(route.devices.begin(), route.devices.end(), on_port)) {
      ports.push_back(port.name);
    }
  }
  if (!ports.empty()) {
    route = {{}, Wire::Roce, ports, "interface counters, and the library's word that it is RDMA"};
  } else if (const auto best = best_port(node)) {
    if (by_word.devices.empty()) by_word.wire = wire_of(best->port->link_layer);
    route = by_word;
  } else {
    route = {{}, Wire::Unknown, {}, "the counters and the library disagree"};
  }
}

std::vector<Route> routes_between_nodes(const Evidence& evidence, const ProbeRun& probe,
                                        const std::vector<LibraryWord>& words) {
  std::map<std::string, const NodeSnapshot*> snapshots;
  for (const NodeSnapshot& node : evidence.nodes) snapshots[node.name] = &node;
  for (const NodeSnapshot& node : probe.nodes) snapshots[node.name] = &node;
  const NodeSnapshot unseen;
  const bool only_rdma = library_names_only_rdma(words);

  std::vector<Route> routes;
  for (const NodeTraffic& traffic : probe.traffic) {
    const auto found = snapshots.find(traffic.host);
    const NodeSnapshot& node = found == snapshots.end() ? unseen : *found->second;
    Route route = route_by_counters(node, traffic);
    if (only_rdma) correct_by_library(node, words, route);
    const auto same = std::find_if(routes.begin(), routes.end(), [&](const Route& other) {
      return other.wire == route.wire && other.devices == route.devices &&
             other.basis == route.basis;
    });
    (same == routes.end() ? routes.emplace_back(route) : *same).nodes.push_back(traffic.host);
  }
  std::stable_sort(routes.begin(), routes.end(),
                   [](const Route& a, const Route& b) { return a.nodes.size() > b.nodes.size(); });
  return routes;
}

// "ucx rc_mlx5", "ob1 tcp", "ofi verbs;ofi_rxm".
std::string library_summary(const std::vector<LibraryWord>& words) {
  if (const auto networks = words_named(words, kNcclNetworkWord); !networks.empty())
    return join(networks, "+");
  std::vector<std::string> lanes;
  for (const std::string& lane : words_named(words, kUcxWord)) {
    const std::string transport = lane_transport(lane);
    if (transport != "self" && !is_one_of(transport, lanes)) lanes.push_back(transport);
  }
  auto btls = words_named(words, kBtlWord);
  btls.erase(std::remove(btls.begin(), btls.end(), "self"), btls.end());
  const auto pmls = words_named(words, kPmlWord);
  const auto providers = words_named(words, kProviderWord);
  if (is_one_of("ob1", pmls)) return btls.empty() ? "ob1" : "ob1 " + join(btls, "+");
  if (!lanes.empty()) return "ucx " + join(lanes, "+");
  if (!providers.empty() && !is_one_of("ucx", pmls)) return "ofi " + join(providers, "+");
  if (is_one_of("cm", pmls)) return join(words_named(words, kMtlWord), "+");
  return join(pmls.empty() ? words_named(words, kFabricWord) : pmls, "+");
}

std::string transport_summary(const Transport& transport) {
  std::string library = library_summary(transport.library);
  const auto known = std::find_if(transport.routes.begin(), transport.routes.end(),
                                  [](const Route& route) { return route.wire != Wire::Unknown; });
  if (known == transport.routes.end()) return library;
  const std::string how = library.empty() ? std::string(name_of(known->wire)) : library;
  return transport.devices.empty() ? how : how + " on " + join(transport.devices, ",");
}

Route route_within_node(const std::string& host, const std::vector<LibraryWord>& words) {
  const auto btls = words_named(words, kBtlWord);
  const auto lanes = words_named(words, kUcxWord);
  const auto by_memory = [](const std::string& lane) {
    return lane_transport(lane) != "self" && starts_with(lane_device(lane), "memory");
  };
  if (is_one_of("vader", btls) || is_one_of("sm", btls) || is_one_of("smcuda", btls) ||
      std::any_of(lanes.begin(), lanes.end(), by_memory)) {
    return {{host}, Wire::SharedMemory, {}, "the library's word"};
  }
  if (is_one_of("tcp", btls)) return {{host}, Wire::Tcp, {}, "the library's word"};
  return {{host}, Wire::Unknown, {}, "one node, so no bytes left it"};
}

}  // namespace

Transport find_transport(const Evidence& evidence) {
  if (evidence.inspection && !evidence.probe) return inspected_transport(evidence);
  Transport transport;
  if (!evidence.probe || evidence.probe->ranks.empty()) return transport;
  const ProbeRun& probe = *evidence.probe;
  const std::string& first_host = probe.ranks.front().host;
  const bool between_nodes =
      std::any_of(probe.ranks.begin(), probe.ranks.end(),
                  [&](const RankRecord& rank) { return rank.host != first_host; });
  transport.library = read_library_words(probe.ranks, between_nodes);
  if (probe.outcome != ProbeOutcome::Measured) return transport;

  transport.routes = between_nodes
                         ? routes_between_nodes(evidence, probe, transport.library)
                         : std::vector<Route>{route_within_node(first_host, transport.library)};
  std::set<std::string> devices;
  for (const Route& route : transport.routes) {
    devices.insert(route.devices.begin(), route.devices.end());
  }
  transport.devices.assign(devices.begin(), devices.end());
  transport.summary = transport_summary(transport);
  return transport;
}

}  // namespace fabric_diag

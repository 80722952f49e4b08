#include "diagnose/subnet/wiring.hpp"

#include <fmt/core.h>

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "diagnose/subnet/names.hpp"
#include "diagnose/timings/cable_routes.hpp"
#include "diagnose/transport.hpp"
#include "stack/intent.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

struct Misfit {
  std::string reason;
};

std::string short_name(std::string_view host) { return to_lower(host.substr(0, host.find('.'))); }

// The links from adapters to switches.
class HostLinks {
 public:
  explicit HostLinks(const FabricMap& map) : map_(map) {
    for (const MapLink& link : map.links) {
      const MapDevice& device = map.devices[link.from.device];
      if (device.is_switch || !map.devices[link.to.device].is_switch) continue;
      by_guid_.emplace(device.guid, &link);
      by_name_.emplace(short_name(device.description.substr(0, device.description.find(' '))),
                       &link);
    }
  }

  bool knows(const std::string& host) const { return by_name_.count(short_name(host)) != 0; }

  // `node` and `port` may be null.
  const MapLink& of(const std::string& host, const NodeSnapshot* node,
                    const NamedPort* port) const {
    std::vector<const MapLink*> found;
    if (port != nullptr) {
      const auto guid = parse_unsigned(join(split(port->device->node_guid, ":"), ""), 16);
      add_matches(by_guid_.equal_range(guid.value_or(0)), port, false, found);
    }
    if (found.empty()) add_matches(by_name_.equal_range(short_name(host)), port, true, found);
    if (found.empty() && node != nullptr)
      add_matches(by_name_.equal_range(short_name(node->system.hostname)), port, true, found);
    if (found.empty()) throw Misfit{host + " is not on it"};
    if (found.size() > 1)
      throw Misfit{host + " has several ports on it, and any may have been used"};
    const bool has_lid = port != nullptr && starts_with(port->port->lid, "0x");
    const auto lid = has_lid ? parse_unsigned(port->port->lid.substr(2), 16) : std::nullopt;
    if (lid && static_cast<int>(*lid) != found[0]->from.lid)
      throw Misfit{fmt::format("the LID of {} has changed since it was made", host)};
    return *found[0];
  }

 private:
  // An adapter's description is "HOST DEVICE" unless the site has changed it.
  template <class Range>
  void add_matches(Range range, const NamedPort* port, bool checks_device,
                   std::vector<const MapLink*>& found) const {
    for (auto entry = range.first; entry != range.second; ++entry) {
      const MapLink& link = *entry->second;
      const Lines words = split(map_.devices[link.from.device].description, " ");
      const bool names_device = checks_device && words.size() > 1 && contains(words[1], "_");
      if (port == nullptr || (link.from.port == port->port->number &&
                              (!names_device || words[1] == port->device->name))) {
        found.push_back(&link);
      }
    }
  }

  const FabricMap& map_;
  std::unordered_multimap<std::uint64_t, const MapLink*> by_guid_;
  std::unordered_multimap<std::string, const MapLink*> by_name_;
};

class Tracer {
 public:
  Tracer(const FabricMap& map, std::vector<const MapLink*> ends)
      : map_(map),
        ends_(std::move(ends)),
        names_(device_names(map)),
        places_(map.devices.size(), -1) {
    for (const MapLink& link : map.links) {
      if (!map.devices[link.from.device].is_switch) continue;
      links_[key_of(link.from.device, link.from.port)] = &link;
      links_[key_of(link.to.device, link.to.port)] = &link;
    }
  }

  Wiring run(const std::vector<Endpoint>& endpoints) {
    for (const MapLink* end : ends_) wiring_.leaves.push_back(place_of(end->to.device));
    const std::vector<std::uint32_t> leaves = devices_;
    for (std::size_t end = 0; end < ends_.size(); ++end) {
      for (const std::uint32_t leaf : leaves) {
        if (!follow(leaf, end))
          throw Misfit{"its forwarding tables do not lead to " + endpoints[end].host};
      }
    }
    set_levels(leaves.size());
    return std::move(wiring_);
  }

 private:
  static std::uint64_t key_of(std::uint32_t device, int port) {
    return std::uint64_t{device} << 8 | static_cast<unsigned>(port);
  }

  std::uint32_t place_of(std::uint32_t device) {
    if (places_[device] < 0) {
      places_[device] = static_cast<int>(devices_.size());
      devices_.push_back(device);
      wiring_.switches.push_back({names_[device], guid_text(map_.devices[device].guid), 0,
                                  std::string(2 * ends_.size(), 'f')});
    }
    return places_[device];
  }

  // As far as the switch that an earlier way to this end has passed.
  bool follow(std::uint32_t here, std::size_t end) {
    const MapLink& last = *ends_[end];
    std::vector<std::pair<std::uint32_t, int>> way;
    while (port_in(wiring_.switches[place_of(here)].exits, end) == kNoRoute) {
      const int port = port_in(map_.devices[here].routes, last.from.lid);
      way.emplace_back(place_of(here), port);
      if (here == last.to.device && port == last.to.port) break;
      const auto found = links_.find(key_of(here, port));
      if (found == links_.end() || way.size() > CableRoutes::kMostHops) return false;
      const MapLink& link = *found->second;
      if (used_.insert(&link).second) {
        wiring_.cables.push_back(
            {place_of(link.from.device), link.from.port, place_of(link.to.device), link.to.port});
      }
      here = link.from.device == here ? link.to.device : link.from.device;
    }
    for (const auto& [place, port] : way) set_port_in(wiring_.switches[place].exits, end, port);
    return true;
  }

  // The leaves have the first places.
  void set_levels(std::size_t leaf_count) {
    std::vector<WiredSwitch>& switches = wiring_.switches;
    for (std::size_t place = leaf_count; place < switches.size(); ++place)
      switches[place].level = CableRoutes::kMostHops;
    for (bool changed = true; std::exchange(changed, false);) {
      for (Cable& cable : wiring_.cables) {
        if (switches[cable.from].level > switches[cable.to].level)
          cable = {cable.to, cable.to_port, cable.from, cable.from_port};
        if (switches[cable.to].level <= switches[cable.from].level + 1) continue;
        switches[cable.to].level = switches[cable.from].level + 1;
        changed = true;
      }
    }
  }

  const FabricMap& map_;
  std::vector<const MapLink*> ends_;
  std::vector<std::string> names_;
  std::vector<int> places_;             // by device: among the wiring's switches, or -1
  std::vector<std::uint32_t> devices_;  // by place
  std::unordered_map<std::uint64_t, const MapLink*> links_;
  std::unordered_set<const MapLink*> used_;
  Wiring wiring_;
};

std::vector<NamedPort> ports_in_use(const NodeSnapshot& node, const Expectations& expect,
                                    const std::string& rail) {
  std::vector<NamedPort> ports;
  for (const NamedPort& port : rail.empty() ? chosen_ports(node, expect) : all_ports(node)) {
    if (port.port->link_layer == LinkLayer::InfiniBand && (rail.empty() || port.is_called(rail)))
      ports.push_back(port);
  }
  return ports;
}

}  // namespace

void wire_table(TimingTable& table, const FabricMap& map, const std::vector<NodeSnapshot>& nodes,
                const Expectations& expect, const std::string& rail) try {
  const HostLinks hosts(map);
  std::unordered_map<std::string_view, const NodeSnapshot*> snapshots;
  for (const NodeSnapshot& node : nodes) snapshots[node.name] = &node;
  const auto is_on_subnet = [&](const NodeSnapshot& node) {
    return hosts.knows(node.name) || !ports_in_use(node, expect, rail).empty();
  };
  // A site's other partitions have no use for it.
  if (!nodes.empty() && std::none_of(nodes.begin(), nodes.end(), is_on_subnet)) return;

  std::vector<const MapLink*> ends;
  for (const Endpoint& end : table.endpoints) {
    const NodeSnapshot* node = snapshots[end.host];
    const auto ports =
        node != nullptr ? ports_in_use(*node, expect, rail) : std::vector<NamedPort>();
    // Traffic that is spread over rails has no one route. Each rail's own table has.
    if (ports.size() > 1) return;
    ends.push_back(&hosts.of(end.host, node, ports.empty() ? nullptr : ports.data()));
  }
  table.wiring = Tracer(map, std::move(ends)).run(table.endpoints);
  const auto has_switches = [](const Endpoint& end) { return !end.switches.empty(); };
  if (std::any_of(table.endpoints.begin(), table.endpoints.end(), has_switches)) return;
  for (std::size_t end = 0; end < table.endpoints.size(); ++end)
    table.endpoints[end].switches = {table.wiring.switches[table.wiring.leaves[end]].switch_name};
} catch (const Misfit& misfit) {
  table.wiring.misfit = misfit.reason;
}

void unwire_if_bypassed(Evidence& evidence) {
  if (!evidence.probe || evidence.probe->timings.wiring.leaves.empty()) return;
  std::unordered_set<std::string> over_ethernet;
  for (const Route& route : find_transport(evidence).routes) {
    if (route.wire == Wire::Tcp || route.wire == Wire::Roce)
      over_ethernet.insert(route.nodes.begin(), route.nodes.end());
  }
  const auto bypasses = [&](const NodeSnapshot& node) {
    const std::vector<NamedPort> ports = all_ports(node);
    return over_ethernet.count(node.name) != 0 &&
           std::any_of(ports.begin(), ports.end(), [](const NamedPort& one) {
             return one.port->link_layer == LinkLayer::InfiniBand;
           });
  };
  if (std::none_of(evidence.nodes.begin(), evidence.nodes.end(), bypasses)) return;
  TimingTable& table = evidence.probe->timings;
  for (std::size_t end = 0; end < table.endpoints.size(); ++end) {
    Lines& switches = table.endpoints[end].switches;
    if (switches == Lines{table.wiring.switches.at(table.wiring.leaves.at(end)).switch_name})
      switches.clear();
  }
  table.wiring = {};
}

}  // namespace fabric_diag

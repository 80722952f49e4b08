// The way that NCCL will take, after its src/misc/socket.cc and src/plugin/net.cc.
#include <algorithm>
#include <cstdlib>

#include "stack/nccl.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool list_names(const std::string& list, const std::string& interface) {
  const bool excludes = starts_with(list, "^");
  const bool is_exact = starts_with(list.substr(excludes ? 1 : 0), "=");
  const Lines words = split(list, "^=,");
  return excludes != std::any_of(words.begin(), words.end(), [&](const std::string& word) {
           const std::string name = word.substr(0, word.find(':'));
           return is_exact ? interface == name : starts_with(interface, name);
         });
}

// A plugin is asked before the library's own two networks, and has settings of its own.
bool plugin_may_decide(const NodeSnapshot& node) {
  const std::string network = to_lower(nccl_setting(node, "NCCL_NET").value);
  if (!network.empty()) return !is_one_of(network, {"ib", "socket"});
  const Setting plugin = nccl_setting(node, "NCCL_NET_PLUGIN");
  if (plugin.is_set()) return to_lower(plugin.value) != "none";
  return node.nccl && !node.nccl->net_plugin.path.empty();
}

bool needs_plugin(const NamedPort& port) {
  return port.is_efa() || port.port->link_layer == LinkLayer::Slingshot ||
         port.port->link_layer == LinkLayer::OmniPath;
}

bool turns_rdma_off(const Setting& disable) {
  return std::strtoll(disable.value.c_str(), nullptr, 0) != 0;
}

Obstacles nccl_obstacles(const NodeSnapshot& node, const NamedPort& port) {
  Obstacles obstacles;
  const auto add = [&](const Setting& setting, const std::string& effect) {
    obstacles.push_back(setting_obstacle(Layer::Transport, setting, effect, setting.undo()));
  };
  const Setting network = nccl_setting(node, "NCCL_NET");
  if (to_lower(network.value) == "socket") add(network, "allows only TCP");
  if (plugin_may_decide(node) || needs_plugin(port)) return obstacles;
  const Setting disable = nccl_setting(node, "NCCL_IB_DISABLE");
  if (turns_rdma_off(disable)) add(disable, "turns RDMA off");
  if (nccl_ports(node).empty()) add(nccl_setting(node, "NCCL_IB_HCA"), "leaves no active port");
  return obstacles;
}

}  // namespace

bool nccl_may_read_port_list(const NodeSnapshot& node) {
  const auto port = best_port(node);
  return !(port && needs_plugin(*port)) && !turns_rdma_off(nccl_setting(node, "NCCL_IB_DISABLE")) &&
         to_lower(nccl_setting(node, "NCCL_NET").value) != "socket";
}

bool nccl_port_list_matches_nothing(const NodeSnapshot& node) {
  return nccl_setting(node, "NCCL_IB_HCA").includes() && nccl_ports(node).empty() &&
         nccl_may_read_port_list(node);
}

std::vector<NamedPort> nccl_ports(const NodeSnapshot& node) {
  const Setting list = nccl_setting(node, "NCCL_IB_HCA");
  std::vector<NamedPort> ports;
  for (const NamedPort& port : active_ports(node)) {
    if (!list.is_set() || nccl_list_allows(list, port)) ports.push_back(port);
  }
  return ports;
}

std::vector<const NetInterface*> nccl_interfaces(const NodeSnapshot& node) {
  const std::string chosen = nccl_setting(node, "NCCL_SOCKET_IFNAME").value;
  // It ignores a value of one letter.
  for (const std::string& list :
       chosen.size() > 1 ? Lines{chosen} : Lines{"ib", "^docker,lo,virbr", "docker", "lo"}) {
    std::vector<const NetInterface*> found;
    for (const NetInterface& interface : node.interfaces) {
      const bool runs = has_link(interface) || interface.kind == InterfaceKind::Loopback;
      if (runs && !interface.addresses.empty() && list_names(list, interface.name))
        found.push_back(&interface);
    }
    if (!found.empty()) return found;
  }
  return {};
}

Plan make_nccl_plan(const NodeSnapshot& node) {
  Plan plan;
  const auto port = best_port(node);
  if (port) plan.obstacles = nccl_obstacles(node, *port);
  const bool is_open = plugin_may_decide(node) || (port && needs_plugin(*port));
  plan.stack = is_open && plan.obstacles.empty() ? Stack::Unknown : Stack::Nccl;
  plan.over_tcp = plan.stack == Stack::Nccl && (!port || !plan.obstacles.empty());
  plan.interface_choice = nccl_setting(node, "NCCL_SOCKET_IFNAME");
  plan.interfaces = nccl_interfaces(node);
  return plan;
}

}  // namespace fabric_diag

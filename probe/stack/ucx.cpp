#include "stack/ucx.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::string_view kUcxVerbsTransports =
    "rc_verbs rc_mlx5 dc_mlx5 ud_verbs ud_mlx5 srd gga_mlx5";
constexpr std::string_view kUcxLocalTransports =
    "self sm shm mm posix sysv xpmem knem cma cuda cuda_copy cuda_ipc gdr_copy rocm rocm_copy "
    "rocm_ipc rocm_gdr ze ze_copy ze_ipc gaudi rc_gda rdmacm sockcm cm";

// The bare names "rc", "dc" and "ud" are also what UCX before 1.7 calls the transports themselves.
constexpr std::pair<std::string_view, std::string_view> kUcxAliases[] = {
    {"ib", "rc_verbs rc_mlx5 dc_mlx5 ud_verbs ud_mlx5 srd gga_mlx5 rc dc ud"},
    {"rc", "rc_verbs rc_mlx5 rc"},
    {"rc_v", "rc_verbs"},
    {"rc_x", "rc_mlx5"},
    {"dc", "dc_mlx5 dc"},
    {"dc_x", "dc_mlx5"},
    {"ud", "ud_verbs ud_mlx5 ud"},
    {"ud_v", "ud_verbs"},
    {"ud_x", "ud_mlx5"},
    {"ugni", "ugni_smsg ugni_udt ugni_rdma"}};

constexpr Version kUcxWithoutBridges{1, 16, 0};
constexpr Version kUcxWithDeviceRanges{1, 22, 0};

// "mlx5_[0-3]:1"
bool device_range_holds(std::string_view word, std::string_view name) {
  const std::size_t open = word.find('[');
  const std::size_t close = word.find(']', open);
  if (close == std::string_view::npos || !starts_with(name, word.substr(0, open))) return false;
  const std::string_view suffix = word.substr(close + 1);
  name.remove_prefix(open);
  if (!ends_with(name, suffix)) return false;
  name.remove_suffix(suffix.size());
  const auto ends = split(word.substr(open + 1, close - open - 1), "-");
  const auto number = parse_unsigned(name);
  return number && ends.size() == 2 && parse_unsigned(ends[0]).value_or(*number + 1) <= *number &&
         number <= parse_unsigned(ends[1]);
}

bool ucx_devices_allow(const Setting& list, const StackFacts& facts, std::string_view name) {
  if (!list.is_set()) return true;
  // To an older UCX, "^a,b" names the devices "^a" and "b".
  const bool negated = list.excludes() && ucx_may_be_at_least(facts, kUcxWithDeviceNegation);
  const auto words = split(list.value.substr(negated ? 1 : 0), ", ");
  return negated != std::any_of(words.begin(), words.end(), [&](const std::string& word) {
           return word == "all" || ucx_word_means(facts, word, name);
         });
}

}  // namespace

std::vector<std::string> ucx_transports_meant(std::string_view word) {
  word = word.substr(0, word.find(':'));  // ":aux" limits it to setting connections up
  if (starts_with(word, "\\")) return {std::string(word.substr(1))};
  for (const auto& [alias, transports] : kUcxAliases) {
    if (alias == word) return split(transports, " ");
  }
  return {std::string(word)};
}

bool is_ucx_rdma_transport(std::string_view transport) {
  static const auto names =
      split(std::string(kUcxVerbsTransports) + " rc dc ud ugni_smsg ugni_udt ugni_rdma", " ");
  return is_one_of(transport, names);
}

bool is_ucx_local_transport(std::string_view transport) {
  static const auto names = split(kUcxLocalTransports, " ");
  return is_one_of(transport, names);
}

bool ucx_tls_allows(const Setting& tls, std::string_view transport) {
  if (!tls.is_set()) return true;
  for (const std::string& word : tls.names()) {
    if (ends_with(word, ":aux")) continue;
    if (word == "all" || is_one_of(transport, ucx_transports_meant(word))) return tls.includes();
  }
  return tls.excludes();
}

std::vector<std::string> ucx_rdma_transports(const NodeSnapshot& node, const StackFacts& facts) {
  if (facts.ucx_transports.empty()) {
    return split(best_port(node) ? kUcxVerbsTransports : "", " ");
  }
  std::vector<std::string> found;
  std::copy_if(facts.ucx_transports.begin(), facts.ucx_transports.end(), std::back_inserter(found),
               is_ucx_rdma_transport);
  return found;
}

bool ucx_may_be_at_least(const StackFacts& facts, const Version& version) {
  return facts.ucx_version == Version{} || facts.ucx_version >= version;
}

bool ucx_word_means(const StackFacts& facts, std::string_view word, std::string_view name) {
  const auto names = [&](std::string_view candidate) {
    return word == candidate || (ucx_may_be_at_least(facts, kUcxWithDeviceRanges) &&
                                 device_range_holds(word, candidate));
  };
  return names(name) || (ucx_may_be_at_least(facts, kUcxWithDeviceNegation) &&
                         names(name.substr(0, name.find(':'))));
}

std::vector<NamedPort> ucx_ports(const NodeSnapshot& node, const StackFacts& facts) {
  const Setting list = ucx_setting(node, "UCX_NET_DEVICES");
  std::vector<NamedPort> ports;
  for (const NamedPort& port : active_ports(node)) {
    if (ucx_devices_allow(list, facts, port.name)) ports.push_back(port);
  }
  return ports;
}

bool ucx_skips(const NodeSnapshot& node, const StackFacts& facts, const NetInterface& interface) {
  if (interface.kind != InterfaceKind::Bridge || facts.ucx_version < kUcxWithoutBridges)
    return false;
  const Setting bridges = ucx_setting(node, "UCX_TCP_BRIDGE_ENABLE");
  return !bridges.is_set() || means_off(bridges.value);
}

std::vector<const NetInterface*> ucx_interfaces(const NodeSnapshot& node, const StackFacts& facts) {
  std::vector<const NetInterface*> interfaces;
  if (!ucx_tls_allows(ucx_setting(node, "UCX_TLS"), "tcp")) return interfaces;
  const Setting list = ucx_setting(node, "UCX_NET_DEVICES");
  for (const NetInterface* interface : addressed_interfaces(node)) {
    if (interface->carrier && !ucx_skips(node, facts, *interface) &&
        ucx_devices_allow(list, facts, interface->name)) {
      interfaces.push_back(interface);
    }
  }
  return interfaces;
}

Obstacles ucx_obstacles(const NodeSnapshot& node, const StackFacts& facts, const NamedPort& port) {
  Obstacles found;
  const Setting tls = ucx_setting(node, "UCX_TLS");
  const auto offered = ucx_rdma_transports(node, facts);
  const auto wanted = offered.empty() ? ucx_transports_meant("ib") : offered;
  const auto allowed = [&](const std::string& name) { return ucx_tls_allows(tls, name); };
  if (std::none_of(wanted.begin(), wanted.end(), allowed)) {
    found.push_back(setting_obstacle(Layer::Transport, tls, "leaves UCX no RDMA transport",
                                     tls.change_to("all")));
  }
  if (ucx_ports(node, facts).empty()) {
    const Setting devices = ucx_setting(node, "UCX_NET_DEVICES");
    found.push_back(setting_obstacle(Layer::Transport, devices, "leaves UCX no active RDMA port",
                                     devices.change_to(port.name)));
  }
  if (offered.empty()) {
    found.push_back({Layer::Transport, "`ucx_info -d` lists no rc, dc or ud transport",
                     "load a UCX built --with-verbs that sees " + port.device->name});
  }
  return found;
}

}  // namespace fabric_diag

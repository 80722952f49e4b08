#include "stack/libfabric.hpp"

#include <algorithm>

#include "stack/library.hpp"
#include "support/text.hpp"

namespace fabric_diag {

std::vector<Setting> provider_settings(const NodeSnapshot& node) {
  std::vector<Setting> settings = traits_of(node.mpi.family).provider_settings(node);
  settings.insert(settings.begin(), variable_setting(node, "FI_PROVIDER"));
  const auto unset = [](const Setting& setting) { return !setting.is_set(); };
  settings.erase(std::remove_if(settings.begin(), settings.end(), unset), settings.end());
  return settings;
}

std::vector<std::string> providers_named(const NodeSnapshot& node, const Setting& setting) {
  std::vector<std::string> names;
  for (const std::string& word : split(to_lower(setting.value), "^,; ")) {
    // "shm+cxi:lnx", or "lnx" with links such as "shm+cxi:cxi0|shm+cxi:cxi1".
    const bool by_links = word == "lnx" && setting.includes();
    const std::string links = by_links ? value_of(node.environment, "FI_LNX_PROV_LINKS") : "";
    const auto parts = split(links.empty() ? word : links, "+|");
    for (const std::string& part : parts) {
      const std::string name = part.substr(0, part.find_first_of(":;"));
      if (!starts_with(name, "ofi_") && (name != "shm" || parts.size() == 1)) names.push_back(name);
    }
  }
  return names;
}

std::vector<std::string> providers_for(LinkLayer layer) {
  switch (layer) {
    case LinkLayer::InfiniBand:
    case LinkLayer::Ethernet:
      return {"verbs", "mlx", "psm3", "ucx"};
    case LinkLayer::OmniPath:
      return {"psm2", "opx", "verbs", "psm3"};
    case LinkLayer::Slingshot:
      return {"cxi", "lnx"};
    default:
      return {"efa", "verbs", "usnic"};
  }
}

bool is_software_provider(std::string_view provider) {
  return is_one_of(provider, {"tcp", "net", "sockets", "udp", "shm", "sm2", "rstream"});
}

bool allows_a_tcp_provider(const NodeSnapshot& node) {
  const auto settings = provider_settings(node);
  return std::all_of(settings.begin(), settings.end(), [&](const Setting& setting) {
    const auto named = providers_named(node, setting);
    const auto takes_tcp = [](const std::string& name) {
      return is_software_provider(name) || name == "psm3";
    };
    return setting.excludes() || std::any_of(named.begin(), named.end(), takes_tcp);
  });
}

Obstacles ofi_obstacles(const NodeSnapshot& node, const StackFacts& facts, const NamedPort& port) {
  const auto fitting = providers_for(port.port->link_layer);
  Obstacles found;
  for (const Setting& setting : provider_settings(node)) {
    const auto named = providers_named(node, setting);
    const auto allowed = [&](const std::string& name) {
      return is_one_of(name, named) != setting.excludes();
    };
    if (named.empty() || std::any_of(fitting.begin(), fitting.end(), allowed)) continue;
    found.push_back(setting_obstacle(
        Layer::Transport, setting, "leaves libfabric no provider for " + port.name,
        setting.file.empty() ? "unset " + setting.variable : setting.change_to(fitting.front())));
  }
  const auto present = [&](const std::string& name) { return is_one_of(name, facts.providers); };
  if (found.empty() && !traits_of(node.mpi.family).brings_libfabric() && !facts.providers.empty() &&
      std::none_of(fitting.begin(), fitting.end(), present)) {
    found.push_back({Layer::Transport, "`fi_info` lists no " + fitting.front() + " provider",
                     "load a libfabric built with the " + fitting.front() + " provider"});
  }
  return found;
}

}  // namespace fabric_diag

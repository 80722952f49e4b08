#include "diagnose/sweep/choices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <utility>

#include "stack/libfabric.hpp"
#include "stack/library_words.hpp"
#include "stack/plan.hpp"
#include "stack/ucx.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// UCX's short names also bring in the transport that sets the connections up.
constexpr std::pair<std::string_view, std::string_view> kUcxChoices[] = {
    {"rc_mlx5", "rc_x"},  {"rc_verbs", "rc_v"}, {"dc_mlx5", "dc_x"}, {"ud_mlx5", "ud_x"},
    {"ud_verbs", "ud_v"}, {"rc", "rc"},         {"dc", "dc"},        {"ud", "ud"},
    {"srd", "srd"},       {"tcp", "tcp"}};

bool is_assignment(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && name.size() < word.size() && std::all_of(name.begin(), name.end(), fits);
}

// What one node offers.
class NodeChoices {
 public:
  NodeChoices(const NodeSnapshot& node, const StackFacts& facts, const Transport& seen)
      : node_(node), facts_(facts), seen_(seen), plan_(make_plan(node, facts)) {
    if (was_seen(kPmlWord, "ob1")) {
      plan_.stack = Stack::Btl;
    } else if (was_seen(kPmlWord, "ucx")) {
      plan_.stack = Stack::Ucx;
    } else if (was_seen(kMtlWord, "ofi")) {
      plan_.stack = Stack::Ofi;
    }
    if (!seen.routes.empty() && seen.routes.front().wire != Wire::Unknown) {
      plan_.over_tcp = !is_rdma(seen.routes.front().wire);
    }
  }

  std::vector<Variables> transports() {
    const bool open_mpi = node_.mpi.family == MpiFamily::OpenMpi;
    if (open_mpi && facts_.has_component("pml", "ob1")) offer_btls();
    if (open_mpi ? facts_.has_component("pml", "ucx") : plan_.stack == Stack::Ucx) offer_ucx();
    if (open_mpi ? facts_.has_component("mtl", "ofi") : plan_.stack == Stack::Ofi)
      offer_providers();
    if (facts_.has_component("mtl", "psm2") && has_port(LinkLayer::OmniPath) &&
        !was_seen(kMtlWord, "psm2")) {
      offer({{"OMPI_MCA_pml", "cm"}, {"OMPI_MCA_mtl", "psm2"}});
    }
    return std::exchange(offered_, {});
  }

  // `usable` names the interfaces through which the nodes can tell each other apart.
  std::vector<Variables> devices(const std::vector<std::string>& usable) {
    if (plan_.over_tcp) {
      for (const std::string& name : usable) {
        if (seen_.devices != std::vector{name}) offer(on_interfaces(plan_.stack, {name}));
      }
    } else if (plan_.stack == Stack::Ucx) {
      for (const NamedPort& port : active_ports(node_)) {
        if (seen_.devices != std::vector{port.name}) offer({{"UCX_NET_DEVICES", port.name}});
      }
    }
    return std::exchange(offered_, {});
  }

  std::vector<Variables> parameter_checks() {
    const auto switch_over = [&](const Setting& setting) {
      offer({{setting.variable, means_off(setting.value) ? "1" : "0"}});
    };
    if (facts_.parameter_check == "runtime") switch_over(mca_setting(node_, "mpi_param_check"));
    if (contains(facts_.configure, "--enable-error-checking=runtime")) {
      switch_over(variable_setting(node_, "MPIR_CVAR_ERROR_CHECKING"));
    }
    return std::exchange(offered_, {});
  }

 private:
  // `value` is the only one that the baseline used: "tcp" in "tcp/ib0" or "tcp;ofi_rxm".
  bool was_seen(std::string_view name, std::string_view value) const {
    const std::vector<std::string> words = words_named(seen_.library, name);
    return !words.empty() && std::all_of(words.begin(), words.end(), [&](const std::string& word) {
      return word.substr(0, word.find_first_of("/;")) == value;
    });
  }

  bool has_port(LinkLayer layer) const {
    const std::vector<NamedPort> ports = active_ports(node_);
    return std::any_of(ports.begin(), ports.end(),
                       [&](const NamedPort& port) { return port.port->link_layer == layer; });
  }

  // Leaves out a choice that changes nothing, or that the site's override file would undo.
  void offer(const Variables& choice) {
    constexpr std::string_view kMca = "OMPI_MCA_";
    Variables changes;
    for (const auto& [name, value] : choice) {
      if (starts_with(name, kMca)) {
        const Setting setting = mca_setting(node_, name.substr(kMca.size()));
        if (setting.locked && setting.value != value) return;
      }
      if (value_of(node_.environment, name) != value) changes[name] = value;
    }
    if (!changes.empty()) offered_.push_back(std::move(changes));
  }

  // The interfaces that carried the baseline's bytes, or that lie on the ports that did.
  std::vector<std::string> baseline_interfaces() const {
    std::vector<std::string> used = seen_.devices;
    for (const NamedPort& port : active_ports(node_)) {
      const std::vector<std::string>& own = port.port->interfaces;
      if (is_one_of(port.name, seen_.devices)) used.insert(used.end(), own.begin(), own.end());
    }
    std::vector<std::string> names;
    for (const NetInterface* interface : addressed_interfaces(node_)) {
      if (is_one_of(interface->name, used)) names.push_back(interface->name);
    }
    return names;
  }

  Variables on_interfaces(Stack stack, const std::vector<std::string>& names) const {
    if (stack == Stack::Ucx) return {{"UCX_NET_DEVICES", join(names, ",")}};
    if (names.empty()) return {};
    if (stack == Stack::Ofi) return {{"FI_TCP_IFACE", names.front()}};
    if (stack == Stack::Ch3) return {{"MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE", names.front()}};
    if (stack != Stack::Btl) return {};
    if (!mca_setting(node_, "btl_tcp_if_exclude").is_set()) {
      return {{"OMPI_MCA_btl_tcp_if_include", join(names, ",")}};
    }
    // Open MPI refuses to have both lists.
    std::vector<std::string> others;
    for (const NetInterface& interface : node_.interfaces) {
      if (!is_one_of(interface.name, names)) others.push_back(interface.name);
    }
    return {{"OMPI_MCA_btl_tcp_if_exclude", join(others, ",")}};
  }

  void offer_over_tcp(Stack stack, Variables choice) {
    choice.merge(on_interfaces(stack, baseline_interfaces()));
    offer(choice);
  }

  void offer_btls() {
    const std::string local = facts_.has_component("btl", "vader") ? ",vader,self"
                              : facts_.has_component("btl", "sm")  ? ",sm,self"
                                                                   : ",self";
    const auto is_new = [&](const char* btl) {
      return facts_.has_component("btl", btl) &&
             !(plan_.stack == Stack::Btl && was_seen(kBtlWord, btl));
    };
    if (is_new("tcp")) {
      offer_over_tcp(Stack::Btl, {{"OMPI_MCA_pml", "ob1"}, {"OMPI_MCA_btl", "tcp" + local}});
    }
    if (is_new("openib") && (has_port(LinkLayer::InfiniBand) || has_port(LinkLayer::Ethernet))) {
      offer({{"OMPI_MCA_pml", "ob1"},
             {"OMPI_MCA_btl", "openib" + local},
             {"OMPI_MCA_btl_openib_allow_ib", "1"}});
    }
  }

  void offer_ucx() {
    for (const auto& [transport, name] : kUcxChoices) {
      if (!is_one_of(transport, facts_.ucx_transports)) continue;
      if (plan_.stack == Stack::Ucx && was_seen(kUcxWord, transport)) continue;
      Variables choice{{"UCX_TLS", fmt::format("{},sm,self", name)}};
      // Open MPI turns UCX down unless it finds a Mellanox adapter in use.
      if (node_.mpi.family == MpiFamily::OpenMpi) {
        choice["OMPI_MCA_pml"] = "ucx";
        if (!ends_with(transport, "_mlx5")) {
          choice["OMPI_MCA_pml_ucx_tls"] = choice["OMPI_MCA_pml_ucx_devices"] = "any";
        }
      }
      if (transport == "tcp") {
        offer_over_tcp(Stack::Ucx, choice);
        continue;
      }
      if (ucx_ports(node_, facts_).empty()) choice["UCX_NET_DEVICES"] = "all";
      offer(choice);
    }
  }

  void offer_providers() {
    std::vector<std::string> fitting{"tcp"};
    for (const NamedPort& port : active_ports(node_)) {
      for (std::string& name : providers_for(port.port->link_layer)) fitting.push_back(name);
    }
    for (const std::string& provider : facts_.providers) {
      if (!is_one_of(provider, fitting)) continue;
      if (plan_.stack == Stack::Ofi && was_seen(kProviderWord, provider)) continue;
      Variables choice{{"FI_PROVIDER", provider}};
      if (node_.mpi.family == MpiFamily::OpenMpi) {
        choice = {{"OMPI_MCA_pml", "cm"},
                  {"OMPI_MCA_mtl", "ofi"},
                  {"OMPI_MCA_mtl_ofi_provider_include", provider}};
      }
      for (const Setting& setting : provider_settings(node_)) choice[setting.variable] = provider;
      if (provider == "tcp") {
        offer_over_tcp(Stack::Ofi, choice);
      } else {
        offer(choice);
      }
    }
  }

  const NodeSnapshot& node_;
  const StackFacts& facts_;
  const Transport& seen_;
  Plan plan_;
  std::vector<Variables> offered_;
};

// Those with a link and an address of their own on every node, unlike docker0.
std::vector<std::string> interfaces_between(const std::vector<NodeSnapshot>& nodes) {
  std::map<std::string, std::set<std::string>> addresses;
  for (const NodeSnapshot& node : nodes) {
    for (const NetInterface* interface : addressed_interfaces(node)) {
      if (interface->carrier) addresses[interface->name].insert(ipv4_addresses(*interface).front());
    }
  }
  std::vector<std::string> names;
  for (const auto& [name, distinct] : addresses) {
    if (distinct.size() == nodes.size()) names.push_back(name);
  }
  return names;
}

}  // namespace

Variables parse_choice(const std::string& text) {
  std::vector<std::string> words = split(text, " \t\r\n");
  if (words.empty() || !is_assignment(words.front())) {
    throw std::runtime_error(
        fmt::format("{} is no setting: write NAME=VALUE, as in UCX_TLS=rc,sm", shell_quote(text)));
  }
  // Otherwise the spaces are part of one value.
  if (!std::all_of(words.begin(), words.end(), is_assignment)) words = {std::string(trim(text))};
  Variables choice;
  for (const std::string& word : words) {
    choice[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
  return choice;
}

std::vector<Variables> offered_choices(const Evidence& evidence, const Transport& seen) {
  if (evidence.nodes.size() < evidence.step.nodes.size()) return {};
  const std::vector<std::string> interfaces = interfaces_between(evidence.nodes);
  std::map<std::string, StackFacts> facts;
  std::vector<Variables> common;
  for (const NodeSnapshot& node : evidence.nodes) {
    const SoftwareProfile* profile = profile_of(evidence, node);
    if (profile == nullptr) return {};
    if (facts.count(node.profile) == 0) facts[node.profile] = read_facts(*profile, node.mpi.family);
    NodeChoices choices(node, facts[node.profile], seen);
    std::vector<Variables> own = choices.transports();
    if (evidence.nodes.size() > 1) {
      for (Variables& choice : choices.devices(interfaces)) own.push_back(std::move(choice));
    }
    for (Variables& choice : choices.parameter_checks()) own.push_back(std::move(choice));

    if (&node == &evidence.nodes.front()) common = own;
    const auto is_missing = [&](const Variables& choice) {
      return std::find(own.begin(), own.end(), choice) == own.end();
    };
    common.erase(std::remove_if(common.begin(), common.end(), is_missing), common.end());
  }
  return common;
}

}  // namespace fabric_diag

#include "stack/plan.hpp"

#include <algorithm>

#include "stack/libfabric.hpp"
#include "stack/library.hpp"
#include "stack/nccl.hpp"
#include "stack/ucx.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool btl_may_use(const NodeSnapshot& node, const NetInterface& interface) {
  if (!mca_setting(node, "btl").allows("tcp")) return false;
  const Setting include = mca_setting(node, "btl_tcp_if_include");
  const auto words = (include.is_set() ? include : mca_setting(node, "btl_tcp_if_exclude")).names();
  // A name to include must be whole. One to exclude is a prefix.
  const auto means_it = [&](const std::string& word) {
    return list_word_means(word, interface) ||
           (!include.is_set() && starts_with(interface.name, word));
  };
  return std::any_of(words.begin(), words.end(), means_it) == include.is_set();
}

Setting interface_choice_of(const NodeSnapshot& node, Stack stack) {
  switch (stack) {
    case Stack::Btl:
      return mca_setting(node, "btl_tcp_if_include");
    case Stack::Ucx:
      return ucx_setting(node, "UCX_NET_DEVICES");
    case Stack::Ofi:
      return variable_setting(node, "FI_TCP_IFACE");
    case Stack::Ch3:
      return variable_setting(node, "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE");
    case Stack::IntelLegacy:
      return variable_setting(node, "I_MPI_TCP_NETMASK");
    default:
      return {};
  }
}

bool may_use_for_tcp(const NodeSnapshot& node, const Plan& plan, const NetInterface& interface) {
  if (plan.stack == Stack::Ofi && !allows_a_tcp_provider(node)) return false;
  if (plan.stack == Stack::Btl) return btl_may_use(node, interface);
  if (plan.interface_choice.is_set())
    return list_word_means(plan.interface_choice.value, interface);
  if (plan.stack == Stack::Ofi) return interface.carrier;
  // The others connect to the address of the host's name.
  const auto addresses = ipv4_addresses(interface);
  const auto& own = node.system.hostname_addresses;
  return std::find_first_of(addresses.begin(), addresses.end(), own.begin(), own.end()) !=
         addresses.end();
}

}  // namespace

Obstacle setting_obstacle(Layer layer, const Setting& setting, const std::string& effect,
                          std::string fix) {
  return {layer, setting.text() + " " + effect, std::move(fix), setting.file.empty(), setting.key};
}

Plan make_plan(const NodeSnapshot& node, const StackFacts& facts) {
  if (node.nccl) return make_nccl_plan(node);
  Plan plan;
  const MpiTraits& library = traits_of(node.mpi.family);
  plan.stack = library.stack_without_rdma(node, facts);
  const auto port = best_port(node);
  if (port) library.plan_rdma(node, facts, *port, plan);
  if (port && !facts.verbs_failure.empty() && port->port->link_layer != LinkLayer::Slingshot &&
      port->port->link_layer != LinkLayer::OmniPath) {
    plan.obstacles.push_back(
        {Layer::Device, "`ibv_devinfo` says: " + shortened(facts.verbs_failure),
         "ask your site to check /dev/infiniband and the libibverbs providers"});
  }
  if (plan.stack == Stack::Unknown || plan.stack == Stack::Psm) return plan;
  plan.over_tcp = !port || !plan.obstacles.empty();
  plan.interface_choice = interface_choice_of(node, plan.stack);
  if (plan.stack == Stack::Ucx) {
    plan.interfaces = ucx_interfaces(node, facts);
    return plan;
  }
  for (const NetInterface* interface : addressed_interfaces(node)) {
    if (may_use_for_tcp(node, plan, *interface)) plan.interfaces.push_back(interface);
  }
  return plan;
}

bool list_word_means(const std::string& word, const NetInterface& interface) {
  return word == interface.name || in_subnet(interface, word);
}

}  // namespace fabric_diag

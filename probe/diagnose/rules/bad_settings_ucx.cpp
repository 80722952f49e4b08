#include <algorithm>

#include "diagnose/rules/bad_settings.hpp"
#include "stack/ucx.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string ucx_device_problem(const NodeCase& one, const std::string& word) {
  const StackFacts& facts = *one.facts;
  std::string problem;
  for (const NamedPort& port : all_ports(one.node)) {
    // Most versions in use need the port, so one that is not known is taken to.
    if (port.device->name == word && facts.ucx_version < kUcxWithDeviceNegation) {
      return "names " + word + " without a port, as in " + port.name;
    }
    if (!ucx_word_means(facts, word, port.name)) continue;
    if (port.active()) return "";
    problem = "names " + word + ", which is not active";
  }
  if (!problem.empty() || word == "all") return problem;
  for (const NetInterface& interface : one.node.interfaces) {
    if (!ucx_word_means(facts, word, interface.name)) continue;
    if (ucx_skips(one.node, facts, interface)) {
      return "names " + word + ", a bridge, which needs UCX_TCP_BRIDGE_ENABLE=y";
    }
    return interface_problem(one.node, interface.name);
  }
  return interface_problem(one.node, word);
}

Lines ucx_devices_here(const NodeSnapshot& node) {
  Lines devices = names_of(active_ports(node));
  append(devices, names_of(addressed_interfaces(node)));
  return devices;
}

}  // namespace

BadSettings bad_ucx_settings(const NodeCase& one, bool spans_nodes) {
  const NodeSnapshot& node = one.node;
  const Setting devices = ucx_setting(node, "UCX_NET_DEVICES");
  const Setting tls = ucx_setting(node, "UCX_TLS");
  if (!devices.is_set() && !tls.is_set()) return {};
  Lines offered = ucx_rdma_transports(node, *one.facts);
  const auto allowed = [&](const std::string& name) { return ucx_tls_allows(tls, name); };
  const bool by_rdma =
      !ucx_ports(node, *one.facts).empty() && std::any_of(offered.begin(), offered.end(), allowed);
  const bool breaks =
      one.plan.stack == Stack::Ucx && !by_rdma && ucx_interfaces(node, *one.facts).empty();
  offered.emplace_back("tcp");
  const std::string transports = "between nodes UCX has " + join(offered, ", ");

  BadSettings found;
  if (devices.excludes() && !ucx_may_be_at_least(*one.facts, kUcxWithDeviceNegation)) {
    found.push_back({devices, "starts with ^, which needs UCX 1.21 or later",
                     devices_present(ucx_devices_here(node)),
                     "name the ones to use, or " + devices.undo(), breaks});
  }
  for (const std::string& name : devices.includes() ? devices.names() : Lines()) {
    const std::string problem = ucx_device_problem(one, name);
    if (problem.empty()) continue;
    found.push_back({devices, problem, devices_present(ucx_devices_here(node)),
                     "name only usable ones, or " + devices.undo(), breaks, name});
  }
  for (const std::string& word : tls.includes() ? tls.names() : Lines()) {
    const Lines meant = ucx_transports_meant(word);
    const auto exists = [&](const std::string& name) {
      return name == "all" || is_ucx_local_transport(name) || is_one_of(name, offered) ||
             is_one_of(name, one.facts->ucx_transports);
    };
    if (std::any_of(meant.begin(), meant.end(), exists)) continue;
    found.push_back({tls, "names " + word + ", which UCX does not have", transports,
                     tls.change_to("all"), breaks});
  }
  if (found.empty() && breaks && spans_nodes) {
    const Setting& culprit = tls.is_set() ? tls : devices;
    found.push_back({culprit, "leaves no way to other nodes",
                     tls.is_set() && devices.is_set() ? devices.text() : transports,
                     culprit.change_to("all"), true});
  }
  return found;
}

}  // namespace fabric_diag

// duplicate-address and loopback-hostname
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/rules/rules.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// By host name, because several Slurm nodes can be one machine.
using AddressHolders = std::map<std::string, std::set<std::string>>;

std::string how_to_avoid(const NodeCase& one, const NetInterface& bad, const Lines& good) {
  const Setting& choice = one.plan.interface_choice;
  if (one.plan.stack == Stack::Btl && !choice.is_set()) {
    const Setting exclude = mca_setting(one.node, "btl_tcp_if_exclude");
    return exclude.change_to((exclude.is_set() ? exclude.value : "lo") + "," + bad.name);
  }
  if (good.empty()) return "ask your site to give each node its own address on " + bad.name;
  const bool takes_list = one.plan.stack == Stack::Btl || one.plan.stack == Stack::Ucx;
  return choice.change_to(takes_list ? join(good, ",") : good.front());
}

std::string shared_address(const NetInterface& interface, const AddressHolders& holders) {
  for (const std::string& address : ipv4_addresses(interface)) {
    if (holders.at(address).size() > 1) return address;
  }
  return "";
}

Findings duplicates_on(const NodeCase& one, const AddressHolders& holders) {
  // Unasked, NCCL takes the fastest interface and not all.
  if (one.node.nccl && !one.plan.interface_choice.includes()) return {};
  Lines good = one.plan.stack == Stack::Ucx ? names_of(active_ports(one.node)) : Lines();
  for (const NetInterface* interface : addressed_interfaces(one.node)) {
    if (shared_address(*interface, holders).empty()) good.push_back(interface->name);
  }
  Findings found;
  for (const NetInterface* interface : one.plan.interfaces) {
    const std::string address = shared_address(*interface, holders);
    if (address.empty()) continue;
    const bool matters = one.over_tcp();
    found.push_back(make_finding(
        FindingId::DuplicateAddress, matters ? Severity::Warning : Severity::Note, Layer::Transport,
        fmt::format("{} has the same address, {},", interface->name, address),
        {std::string(messenger_of(one.node)) +
         (matters ? " may use this interface; a rank that connects there reaches its own node"
                  : " uses RDMA here, but may set connections up over this interface")},
        how_to_avoid(one, *interface, good)));
    found.back().device = interface->name;
  }
  return found;
}

}  // namespace

Findings judge_duplicate_addresses(const Case& job) {
  AddressHolders holders;
  for (const NodeCase& one : job.nodes) {
    const NodeSnapshot& node = one.node;
    for (const NetInterface* interface : addressed_interfaces(node)) {
      for (const std::string& address : ipv4_addresses(*interface)) {
        holders[address].insert(node.system.hostname.empty() ? node.name : node.system.hostname);
      }
    }
  }
  return on_each_node(job, [&](const NodeCase& one) { return duplicates_on(one, holders); });
}

Findings judge_hostnames(const Case& job) {
  if (!job.spans_nodes) return {};
  return on_each_node(job, [](const NodeCase& one) -> Findings {
    const auto& addresses = one.node.system.hostname_addresses;
    const auto first = std::find_if(addresses.begin(), addresses.end(),
                                    [](const std::string& text) { return !contains(text, ":"); });
    if (first == addresses.end() || !starts_with(*first, "127.")) return {};
    return {blaming(
        one.node.name,
        make_finding(FindingId::LoopbackHostname, Severity::Warning, Layer::Launcher,
                     "the node's own name resolves to " + *first,
                     {"a launcher or library that publishes this address makes its peers call "
                      "themselves"},
                     "ask your site to map the name to the node's real address in /etc/hosts"))};
  });
}

}  // namespace fabric_diag

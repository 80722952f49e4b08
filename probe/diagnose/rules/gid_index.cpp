// bad-transport-setting, for the RoCE address that a GID index selects
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "diagnose/rules/bad_settings.hpp"
#include "diagnose/rules/rules.hpp"
#include "stack/nccl.hpp"
#include "stack/ucx.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Two ends talk only if their GIDs agree in this.
std::string gid_kind(const Gid& gid) {
  const bool ipv4 = contains(gid.value, "0000:ffff:") || starts_with(gid.value, "::ffff:");
  const char* address = ipv4 ? "IPv4" : starts_with(gid.value, "fe80") ? "link-local" : "IPv6";
  return fmt::format("{} {}", contains(gid.type, "v2") ? "RoCE v2" : "RoCE v1", address);
}

struct GidChoice {
  Setting setting;
  NamedPort port;
  std::string kind;  // "" when the port has no such entry
};

std::vector<GidChoice> choices_by(const NodeSnapshot& node, const Setting& setting) {
  const auto index = parse_unsigned(setting.value);
  if (!index) return {};
  const bool for_ucx = starts_with(setting.variable, "UCX_");
  const bool for_nccl =
      starts_with(setting.variable, "NCCL_") && (node.nccl || node.nccl_beside_mpi);
  std::vector<GidChoice> choices;
  for (const NamedPort& port : for_ucx    ? ucx_ports(node, {})
                               : for_nccl ? nccl_ports(node)
                                          : active_ports(node)) {
    // Beside InfiniBand, an Ethernet port is not the one that MPI uses.
    if (port.port->link_layer != LinkLayer::Ethernet) return {};
    const auto& gids = port.port->gids;
    const auto gid = std::find_if(gids.begin(), gids.end(), [&](const Gid& entry) {
      return static_cast<std::uint64_t>(entry.index) == index;
    });
    if (!gids.empty()) choices.push_back({setting, port, gid == gids.end() ? "" : gid_kind(*gid)});
  }
  // Unless the ports were named, one that has the entry will do: the rest have no address.
  const auto found = std::find_if(choices.begin(), choices.end(),
                                  [](const GidChoice& choice) { return !choice.kind.empty(); });
  const bool named = for_ucx && ucx_setting(node, "UCX_NET_DEVICES").includes();
  if (named || found == choices.end()) return choices;
  std::vector<GidChoice> used;
  std::copy_if(choices.begin(), choices.end(), std::back_inserter(used), [&](const GidChoice& one) {
    return &one == &*found || (for_nccl && nccl_list_names_in_full(node, one.port));
  });
  return used;
}

std::vector<GidChoice> gid_choices(const NodeSnapshot& node) {
  if (node.nccl) return choices_by(node, nccl_setting(node, "NCCL_IB_GID_INDEX"));
  std::vector<GidChoice> choices;
  for (const Setting& setting :
       {ucx_setting(node, "UCX_IB_GID_INDEX"), mca_setting(node, "btl_openib_gid_index"),
        variable_setting(node, "FI_VERBS_GID_IDX"), nccl_setting(node, "NCCL_IB_GID_INDEX"),
        variable_setting(node, "MV2_DEFAULT_GID_INDEX")}) {
    append(choices, choices_by(node, setting));
  }
  return choices;
}

std::string gid_table_text(const NamedPort& port) {
  Lines entries;
  for (const Gid& gid : port.port->gids) {
    entries.push_back(fmt::format("{} ({})", gid.index, gid_kind(gid)));
  }
  return port.name + " has " + join(entries, ", ");
}

}  // namespace

Findings judge_gid_index(const Case& job) {
  std::map<std::string, std::map<std::string, std::size_t>> kinds_by_variable;
  for (const NodeCase& one : job.nodes) {
    for (const GidChoice& choice : gid_choices(one.node)) {
      if (!choice.kind.empty()) ++kinds_by_variable[choice.setting.variable][choice.kind];
    }
  }
  return on_each_node(job, [&](const NodeCase& one) {
    Findings found;
    for (const GidChoice& choice : gid_choices(one.node)) {
      const auto& kinds = kinds_by_variable[choice.setting.variable];
      const auto usual = std::max_element(kinds.begin(), kinds.end(), [](auto& a, auto& b) {
        return std::pair(a.second, a.first) < std::pair(b.second, b.first);
      });
      if (!choice.kind.empty() && choice.kind == usual->first) continue;
      const std::string problem =
          choice.kind.empty()
              ? fmt::format("names GID {}, which {} does not have", choice.setting.value,
                            choice.port.name)
              : fmt::format("selects {} elsewhere, but {}", usual->first, choice.kind);
      const bool in_use = one.plan.stack == Stack::Ucx && starts_with(choice.setting.key, "UCX_");
      found.push_back(bad_setting_finding(
          job, {choice.setting, problem, gid_table_text(choice.port),
                choice.setting.undo() + ", so that each node picks its own entry", in_use,
                choice.port.name}));
    }
    return found;
  });
}

}  // namespace fabric_diag

// node-mismatch
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/rules/rules.hpp"
#include "diagnose/timings/kinds.hpp"
#include "stack/library_words.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Something that should be equal on all nodes of one scope.
struct Trait {
  std::string scope;
  std::string name;
  std::string value;
  Layer layer = Layer::Device;
  bool matters = true;  // false: MPI does not depend on it here
};
using Traits = std::vector<Trait>;

std::string build_text(const Binary& binary) {
  constexpr std::size_t kShownDigits = 12;
  return binary.build_id.empty() ? binary.path : "build " + binary.build_id.substr(0, kShownDigits);
}

// Sites build one version for each CPU, so builds are compared only among equal CPUs.
void add_software_traits(const NodeCase& one, Traits& traits) {
  const MpiStack& mpi = one.node.mpi;
  if (const auto& nccl = one.node.nccl; nccl && !nccl->library.path.empty()) {
    traits.push_back({one.node.system.cpu_model,
                      fmt::format("the {} library", name_of(nccl->family)),
                      build_text(nccl->library), Layer::Mpi});
  }
  const Version& version = one.facts->version;
  if (version[0] > 0) {
    traits.push_back(
        {"", "the MPI version",
         fmt::format("{} {}.{}.{}", name_of(mpi.family), version[0], version[1], version[2]),
         Layer::Mpi});
  }
  for (const auto& [name, binary] :
       {std::pair("the MPI library", &mpi.library), std::pair("the PMIx library", &mpi.pmix),
        std::pair("the UCX library", &mpi.ucx)}) {
    if (binary->path.empty()) continue;
    traits.push_back({one.node.system.cpu_model, name, build_text(*binary), Layer::Mpi});
  }
}

// Nodes with GPUs often have an image and settings of their own.
std::string build_of(const NodeSnapshot& node) {
  std::set<std::string> gpus;
  for (const PciModel& gpu : node.gpus) gpus.insert(fmt::format("{}:{}", gpu.vendor, gpu.device));
  return hardware_of(node) + join({gpus.begin(), gpus.end()}, " ");
}

bool interface_matters(const NodeCase& one, const NetInterface& interface) {
  const Lines used = one.devices_in_use();
  if (used.empty() || is_one_of(interface.name, used)) return true;
  const auto ports = active_ports(one.node);
  return std::any_of(ports.begin(), ports.end(), [&](const NamedPort& port) {
    return port.is_called(interface.name) && is_one_of(port.name, used);
  });
}

void add_hardware_traits(const NodeCase& one, Traits& traits) {
  const NodeSnapshot& node = one.node;
  const std::string scope = build_of(node);
  for (const NetInterface* interface : addressed_interfaces(node)) {
    if (interface->kind == InterfaceKind::Bridge && interface->lower.empty()) continue;
    traits.push_back({scope, "the MTU of " + interface->name, std::to_string(interface->mtu),
                      Layer::Device, interface_matters(one, *interface)});
  }
  if (!node.system.kernel.empty()) traits.push_back({scope, "the kernel", node.system.kernel});
  for (const RdmaDevice& device : node.rdma_devices) {
    if (device.firmware.empty()) continue;
    // With no bridge above it, it is lent to a virtual machine, whose owner cannot update it.
    const bool is_lent = device.pci.path.size() == 1;
    traits.push_back({scope + device.model + device.board_id, "the firmware of " + device.name,
                      device.firmware, Layer::Device, !is_lent});
  }
}

// Variables and MCA parameters that steer MPI, under the names of the variables.
Variables steering_settings(const NodeSnapshot& node) {
  constexpr std::array kSteering = {"OMPI_MCA_*", "UCX_*",       "FI_*",  "I_MPI_*",   "PSM*",
                                    "MPICH_*",    "MPIR_CVAR_*", "MV2_*", "PMIX_MCA_*"};
  Variables settings;
  if (node.nccl) {
    // Ranks that differ in these cannot talk. Devices' names may differ.
    for (const char* name : {"NCCL_NET", "NCCL_IB_DISABLE", "NCCL_ALGO", "NCCL_PROTO"}) {
      const Setting setting = nccl_setting(node, name);
      if (setting.is_set() && setting.value != "0") settings[name] = setting.value;
    }
    return settings;
  }
  for (const SettingsFile& file : node.settings_files) {
    if (file.kind == SettingsKind::Nccl) continue;
    const std::string prefix = file.kind == SettingsKind::Ucx ? "" : "OMPI_MCA_";
    for (const auto& [key, value] : file.values) settings[prefix + key] = value;
  }
  for (const auto& [name, value] : node.environment) {
    if (!name_matches_any(name, kSteering)) continue;
    if (!is_identity_variable(name) && !is_logging_variable(name)) settings[name] = value;
  }
  return settings;
}

// The probe's snapshots, which stand in for missing ones, have another environment.
std::string environment_scope(const NodeSnapshot& node) {
  return build_of(node) + (node.tasks.empty() ? " probe" : " application");
}

struct Spread {
  Layer layer = Layer::Device;
  bool matters = false;
  std::map<std::string, Lines> nodes_by_value;
};
using Spreads = std::map<std::pair<std::string, std::string>, Spread>;  // by name and scope

Spreads gather_spreads(const Case& job) {
  constexpr std::array kAdapterChoices = {"OMPI_MCA_btl_openib_if_*",
                                          "UCX_NET_DEVICES",
                                          "FI_CXI_DEVICE_NAME",
                                          "FI_VERBS_DEVICE_NAME",
                                          "FI_EFA_IFACE",
                                          "FI_OPX_HFI_SELECT",
                                          "PSM3_NIC",
                                          "MV2_IBA_HCA"};
  const bool adapters_may_differ =
      std::any_of(job.nodes.begin(), job.nodes.end(),
                  [](const NodeCase& one) { return has_chosen_adapters(one.node); });
  std::map<std::string, Variables> names_by_scope;
  for (const NodeCase& one : job.nodes) {
    names_by_scope[environment_scope(one.node)].merge(steering_settings(one.node));
  }
  Spreads spreads;
  for (const NodeCase& one : job.nodes) {
    Traits traits;
    add_software_traits(one, traits);
    add_hardware_traits(one, traits);
    const Variables settings = steering_settings(one.node);
    const std::string scope = environment_scope(one.node);
    for (const auto& entry : names_by_scope[scope]) {
      if (adapters_may_differ && name_matches_any(entry.first, kAdapterChoices)) continue;
      const std::string value = value_of(settings, entry.first);
      traits.push_back({scope, entry.first, value.empty() ? "unset" : value, Layer::Transport});
    }
    for (const Trait& trait : traits) {
      Spread& spread = spreads[{trait.name, trait.scope}];
      spread.layer = trait.layer;
      spread.matters = spread.matters || trait.matters;
      spread.nodes_by_value[trait.value].push_back(one.node.name);
    }
  }
  return spreads;
}

Finding mismatch_of(const std::string& name, const Spread& spread) {
  constexpr std::size_t kMostValuesShown = 3;
  std::vector<std::pair<std::string, Lines>> groups(spread.nodes_by_value.begin(),
                                                    spread.nodes_by_value.end());
  std::stable_sort(groups.begin(), groups.end(),
                   [](const auto& a, const auto& b) { return a.second.size() > b.second.size(); });
  const bool has_usual = groups[0].second.size() > groups[1].second.size();
  Finding finding;
  finding.id = FindingId::NodeMismatch;
  finding.severity = spread.matters ? Severity::Warning : Severity::Note;
  finding.layer = spread.layer;
  Lines values;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (i < kMostValuesShown)
      values.push_back(groups[i].first + " on " + host_text(groups[i].second));
    if (i > 0 || !has_usual) append(finding.nodes, groups[i].second);
  }
  finding.summary =
      fmt::format("{} differs {} {}", name, has_usual ? "on" : "between", host_text(finding.nodes));
  finding.evidence = {shortened(join(values, "; "))};
  if (spread.layer == Layer::Transport) {
    finding.advice =
        "export one value for all nodes, and look for a prolog or file that changes it";
  } else {
    if (has_usual) finding.avoid = finding.nodes;
    finding.advice = has_usual ? " ask your site to bring them into line with the others"
                               : "ask your site to make these nodes alike";
  }
  return finding;
}

// Nodes are built with half or a quarter of the GPUs that fit, but not with all but one or two.
Findings missing_gpus(const Case& job) {
  std::map<std::string, std::map<std::size_t, Lines>> counts_by_build;
  for (const NodeCase& one : job.nodes) {
    if (one.node.gpus.empty()) continue;
    counts_by_build[build_of(one.node)][one.node.gpus.size()].push_back(one.node.name);
  }
  Findings found;
  for (const auto& [build, counts] : counts_by_build) {
    for (auto fewer = counts.begin(); std::next(fewer) != counts.end(); ++fewer) {
      const auto& [count, nodes] = *fewer;
      const auto& [usual, others] = *std::max_element(
          std::next(fewer), counts.end(),
          [](const auto& a, const auto& b) { return a.second.size() < b.second.size(); });
      const bool is_by_design = usual % count == 0 || (count & (count - 1)) == 0;
      // Many nodes do not lose a GPU at once.
      if (nodes.size() > std::max<std::size_t>(others.size(), is_by_design ? 0 : 2)) continue;
      Finding finding = make_finding(
          FindingId::NodeMismatch, is_by_design ? Severity::Note : Severity::Warning, Layer::Device,
          "the number of GPUs differs on " + host_text(nodes),
          {fmt::format("{} on {}; {} on {}, which are otherwise alike", counted(count, "GPU"),
                       host_text(nodes), usual, host_text(others))},
          "ask your site whether a GPU has dropped off the PCI bus");
      finding.nodes = finding.avoid = nodes;
      found.push_back(std::move(finding));
    }
  }
  return found;
}

}  // namespace

Findings judge_node_differences(const Case& job) {
  Findings found = missing_gpus(job);
  // All that sets the same nodes apart is one finding.
  std::map<std::pair<Lines, Severity>, std::size_t> places;
  for (const auto& [key, spread] : gather_spreads(job)) {
    if (spread.nodes_by_value.size() < 2) continue;
    Finding finding = mismatch_of(key.first, spread);
    const auto [place, is_new] =
        places.try_emplace({finding.nodes, finding.severity}, found.size());
    if (is_new) {
      found.push_back(std::move(finding));
    } else {
      found[place->second].evidence.push_back("also " + key.first + ": " +
                                              finding.evidence.front());
    }
  }
  return found;
}

}  // namespace fabric_diag

// libfabric's providers, and Intel MPI's choice of a fabric above them
#include <fmt/core.h>

#include <algorithm>

#include "diagnose/rules/bad_settings.hpp"
#include "stack/libfabric.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool needs_an_adapter(const std::string& provider) {
  return is_one_of(provider, {"verbs", "mlx", "psm", "psm2", "opx", "cxi", "efa", "usnic"});
}

// Continues "names PROVIDER, "; "" if the provider can work here.
std::string provider_problem(const NodeCase& one, const std::string& provider) {
  const auto ports = active_ports(one.node);
  const auto driven = [&](const NamedPort& port) {
    const bool true_scale = provider == "psm" && starts_with(port.name, "qib");
    return true_scale || is_one_of(provider, providers_for(port.port->link_layer));
  };
  if (needs_an_adapter(provider) && std::none_of(ports.begin(), ports.end(), driven)) {
    return "which has no active port to drive";
  }
  if (is_one_of(provider, one.facts->providers)) return "";
  const bool known = needs_an_adapter(provider) || is_software_provider(provider) ||
                     is_one_of(provider, {"psm3", "ucx", "lnx", "gni", "lpp"});
  if (!known) return "which is no libfabric provider";
  return one.facts->no_provider_found ? "which `fi_info` does not find" : "";
}

BadSettings removed_intel_settings(const NodeCase& one) {
  BadSettings found;
  const std::string since = "Intel MPI 2019 and later ignore it and use libfabric";
  for (const char* variable : {"I_MPI_DEVICE", "I_MPI_FABRICS_LIST", "I_MPI_DAPL_PROVIDER"}) {
    const Setting setting = variable_setting(one.node, variable);
    if (!setting.is_set()) continue;
    found.push_back({setting, "has no effect on the Intel MPI", since,
                     setting.undo() + "; I_MPI_OFI_PROVIDER chooses the fabric now"});
  }
  const Setting fabrics = variable_setting(one.node, "I_MPI_FABRICS");
  if (fabrics.is_set() &&
      !is_one_of(to_lower(fabrics.value), {"shm", "ofi", "shm:ofi", "ofi:ofi"})) {
    found.push_back({fabrics, "names " + fabrics.value + ", which Intel MPI no longer has", since,
                     fabrics.change_to("shm:ofi")});
  }
  return found;
}

BadSettings bad_legacy_intel_settings(const NodeCase& one) {
  const auto ports = active_ports(one.node);
  const std::string present = devices_present(names_of(ports));
  BadSettings found;
  const Setting setting = intel_fabric_setting(one.node);
  const std::string fabric = intel_fabric(setting);
  // A list is only a wish, and so is any choice while I_MPI_FALLBACK is on.
  const Setting fallback = variable_setting(one.node, "I_MPI_FALLBACK");
  if (ports.empty() && is_one_of(fabric, {"dapl", "ofa", "tmi"}) &&
      setting.variable != "I_MPI_FABRICS_LIST") {
    found.push_back({setting, "asks for " + fabric + ", which has no active port to drive", present,
                     setting.undo(), !fallback.is_set() || means_off(fallback.value)});
  }
  // The usual names hold the device: ofa-v2-mlx4_0-1u, ofa-v2-ib0.
  const Setting provider = variable_setting(one.node, "I_MPI_DAPL_PROVIDER");
  const auto parts = split(provider.value, "-");
  if (parts.size() > 2 && starts_with(provider.value, "ofa-v2-") &&
      (starts_with(parts[2], "mlx") || starts_with(parts[2], "ib"))) {
    const auto called = [&](const NamedPort& port) { return port.is_called(parts[2]); };
    if (std::none_of(ports.begin(), ports.end(), called)) {
      found.push_back({provider, "names " + parts[2] + ", which is no active RDMA device", present,
                       provider.undo(), fabric == "dapl", parts[2]});
    }
  }
  return found;
}

}  // namespace

BadSettings bad_libfabric_settings(const NodeCase& one) {
  BadSettings found;
  for (const Setting& setting : provider_settings(one.node)) {
    if (setting.excludes()) continue;
    const Lines named = providers_named(one.node, setting);
    const auto works = [&](const std::string& name) { return provider_problem(one, name).empty(); };
    // A list of several is a list of alternatives.
    if (named.empty() || std::any_of(named.begin(), named.end(), works)) continue;
    const auto port = best_port(one.node);
    found.push_back(
        {setting, fmt::format("names {}, {}", named.front(), provider_problem(one, named.front())),
         port ? fmt::format("{} takes the {} provider", port->name,
                            providers_for(port->port->link_layer).front())
              : "without an RDMA port, the provider between nodes is tcp",
         setting.undo(), one.plan.stack == Stack::Ofi});
  }
  return found;
}

BadSettings bad_intel_settings(const NodeCase& one, bool spans_nodes) {
  if (one.node.mpi.family != MpiFamily::IntelMpi) return {};
  const bool legacy = is_legacy_intel(one.node, *one.facts);
  BadSettings found = legacy ? bad_legacy_intel_settings(one) : removed_intel_settings(one);
  const Setting fabric = intel_fabric_setting(one.node);
  const bool is_read = legacy || fabric.variable == "I_MPI_FABRICS";
  if (spans_nodes && is_read && to_lower(fabric.value) == "shm") {
    found.push_back({fabric, "leaves no way to other nodes", "shm works only within a node",
                     fabric.undo(), true});
  }
  return found;
}

}  // namespace fabric_diag

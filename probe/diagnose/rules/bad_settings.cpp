// bad-transport-setting
#include "diagnose/rules/bad_settings.hpp"

#include <algorithm>

#include "diagnose/rules/rules.hpp"
#include "stack/nccl.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Variables that name one interface for one library.
BadSettings bad_interface_variables(const NodeCase& one) {
  BadSettings found;
  for (const char* variable : {"FI_TCP_IFACE", "FI_SOCKETS_IFACE", "I_MPI_HYDRA_IFACE",
                               "HYDRA_IFACE", "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE"}) {
    const Setting setting = variable_setting(one.node, variable);
    const std::string problem = setting.is_set() ? interface_problem(one.node, setting.value) : "";
    if (problem.empty()) continue;
    const bool in_use = one.plan.over_tcp && one.plan.interface_choice.variable == variable;
    found.push_back({setting, problem, devices_present(names_of(addressed_interfaces(one.node))),
                     "name a usable one, or " + setting.undo(), in_use, setting.value});
  }
  return found;
}

// These take prefixes of names, so only a list that matches nothing is wrong.
BadSettings bad_prefix_variables(const NodeCase& one) {
  const Lines interfaces = names_of(addressed_interfaces(one.node));
  const Lines ports = names_of(active_ports(one.node));
  BadSettings found;
  for (const auto& [variable, names] :
       {std::pair("NCCL_SOCKET_IFNAME", &interfaces), std::pair("FI_VERBS_IFACE", &interfaces),
        std::pair("NCCL_IB_HCA", &ports)}) {
    const Setting setting = starts_with(variable, "NCCL_") ? nccl_setting(one.node, variable)
                                                           : variable_setting(one.node, variable);
    if (names == &ports && !nccl_may_read_port_list(one.node)) continue;
    bool matches = !setting.includes();
    for (const std::string& prefix : split(setting.value, "=, ")) {
      const auto begins = [&](const std::string& name) { return starts_with(name, prefix); };
      matches = matches || prefix == "lo" || std::any_of(names->begin(), names->end(), begins);
    }
    if (matches) continue;
    found.push_back({setting, "matches no usable device", devices_present(*names), setting.undo()});
  }
  return found;
}

// Not certain enough for a fault: a library that was linked statically does not show.
BadSettings bad_cray_settings(const NodeCase& one) {
  const Setting gpu = variable_setting(one.node, "MPICH_GPU_SUPPORT_ENABLED");
  if (!one.node.mpi.lacks_gpu_transport || !gpu.is_set() || means_off(gpu.value)) return {};
  return {{gpu, "needs libmpi_gtl, which the application does not link",
           "Cray MPICH then aborts in MPI_Init",
           "link again with a craype-accel module loaded, or " + gpu.change_to("0")}};
}

// Open MPI and NCCL take it for a part of the value, so the last name matches nothing.
BadSettings values_with_carriage_return(const NodeCase& one) {
  BadSettings found;
  for (const SettingsFile& file : one.node.settings_files) {
    if (!file.windows_line_ends || file.kind == SettingsKind::Ucx) continue;
    const auto setting_of = file.kind == SettingsKind::Nccl ? nccl_setting : mca_setting;
    for (const auto& entry : file.values) {
      const Setting setting = setting_of(one.node, entry.first);
      if (setting.file != file.path || parse_number(setting.value)) continue;
      found.push_back({setting, "ends in a carriage return", "the file has Windows line ends",
                       "run `sed -i 's/\\r$//' " + shell_quote(file.path) + "`"});
      break;
    }
  }
  return found;
}

BadSettings bad_mpi_settings(const NodeCase& one, bool spans_nodes) {
  BadSettings all = bad_open_mpi_settings(one, spans_nodes);
  append(all, bad_ucx_settings(one, spans_nodes));
  append(all, bad_libfabric_settings(one));
  append(all, bad_intel_settings(one, spans_nodes));
  append(all, bad_cray_settings(one));
  append(all, bad_interface_variables(one));
  append(all, bad_prefix_variables(one));
  if (one.node.nccl_beside_mpi) append(all, bad_nccl_network(one.node));
  return all;
}

}  // namespace

std::string interface_problem(const NodeSnapshot& node, const std::string& name) {
  const NetInterface* interface = interface_named(node, name);
  if (is_denied_device(node, name)) return "names " + name + ", which this job may not open";
  if (interface == nullptr) return "names " + name + ", which does not exist";
  if (!interface->up) return "names " + name + ", which is down";
  return interface->addresses.empty() ? "names " + name + ", which has no address" : "";
}

std::string devices_present(const Lines& names) {
  return names.empty() ? "there is no such device here" : "usable here: " + join(names, ", ");
}

Finding bad_setting_finding(const Case& job, const BadSetting& bad) {
  const bool breaks = bad.breaks && job.spans_nodes;
  Finding finding = make_finding(FindingId::BadTransportSetting,
                                 breaks ? job.severity_of_breakage() : Severity::Warning,
                                 Layer::Transport, bad.setting.key + " " + bad.problem,
                                 {shortened(bad.setting.text() + "; " + bad.present)}, bad.fix);
  finding.device = bad.device;
  finding.setting = bad.setting.key;
  return finding;
}

Findings judge_transport_settings(const Case& job) {
  return on_each_node(job, [&](const NodeCase& one) {
    BadSettings all =
        one.node.nccl ? bad_nccl_settings(one) : bad_mpi_settings(one, job.spans_nodes);
    append(all, values_with_carriage_return(one));
    Findings found;
    for (const BadSetting& bad : all) found.push_back(bad_setting_finding(job, bad));
    return found;
  });
}

}  // namespace fabric_diag

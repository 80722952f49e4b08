#include "collect/snapshot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "collect/addresses.hpp"
#include "collect/device_access.hpp"
#include "collect/environment.hpp"
#include "collect/limits.hpp"
#include "collect/mpi_stack.hpp"
#include "collect/nccl_stack.hpp"
#include "collect/network.hpp"
#include "collect/pci.hpp"
#include "collect/place.hpp"
#include "collect/rdma.hpp"
#include "collect/settings_files.hpp"
#include "collect/slingshot.hpp"
#include "collect/system.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kResolverSeconds = 0.25;

// Everything that the node's Topology depends on, and nothing that changes while it runs.
std::string hardware_kind(const NodeSnapshot& node, const Path& root,
                          const std::vector<PciFunction>& functions) {
  std::vector<std::string> facts = {node.system.cpu_model, node.system.online_cpus,
                                    join(read_numa_layout(root), " "),
                                    value_of(node.environment, "HWLOC_XMLFILE")};
  for (const PciFunction& function : functions) {
    facts.push_back(fmt::format("{} {} {}", function.address, function.vendor, function.device));
  }
  for (const RdmaDevice& device : node.rdma_devices) {
    facts.push_back(
        join({device.name, device.model, device.pci.address, device.pci.local_cpus}, " "));
  }
  return digest(join(facts, "\n"));
}

// A fabric's adapters, else those with RDMA, else those that have a link, else all.
void record_pci_models(const std::vector<PciFunction>& functions, NodeSnapshot& node) {
  constexpr int kPciEthernet = 0x0200;
  constexpr int kPciOtherNetwork = 0x0280;
  const auto preference = [&](const PciFunction& function) {
    const auto is_on_it = [&](const auto& one) { return one.pci.address == function.address; };
    const auto has_link = [&](const NetInterface& one) { return one.carrier && is_on_it(one); };
    if (function.class_id != kPciEthernet && function.class_id != kPciOtherNetwork) return 0;
    if (std::any_of(node.rdma_devices.begin(), node.rdma_devices.end(), is_on_it)) return 1;
    return std::any_of(node.interfaces.begin(), node.interfaces.end(), has_link) ? 2 : 3;
  };
  std::map<int, std::vector<PciModel>> adapters;
  for (const PciFunction& function : functions) {
    (is_gpu(function) ? node.gpus : adapters[preference(function)])
        .push_back({function.vendor, function.device});
  }
  if (!adapters.empty()) node.adapters = adapters.begin()->second;
  for (std::vector<PciModel>* models : {&node.adapters, &node.gpus}) {
    std::sort(models->begin(), models->end(), [](const PciModel& a, const PciModel& b) {
      return std::tie(a.vendor, a.device) < std::tie(b.vendor, b.device);
    });
  }
}

// Without a setting there is nothing to judge, and to look for the library takes time.
void record_nccl_beside_mpi(const SnapshotRequest& request, NodeSnapshot& node) {
  const Variables& environment = request.environment;
  if (request.program.empty() || gpus_of_step(environment).empty()) return;
  const auto nccl_files = read_nccl_files(NcclFamily::Nccl, request.root, environment);
  const auto rccl_files = read_nccl_files(NcclFamily::Rccl, request.root, environment);
  const auto is_setting = [](const auto& variable) { return starts_with(variable.first, "NCCL_"); };
  if (std::none_of(environment.begin(), environment.end(), is_setting) && nccl_files.empty() &&
      rccl_files.empty()) {
    return;
  }
  node.nccl_beside_mpi = find_nccl(request.program, environment, BesideMpi::Too);
  if (!node.nccl_beside_mpi) return;
  append(node.settings_files,
         node.nccl_beside_mpi->family == NcclFamily::Rccl ? rccl_files : nccl_files);
}

std::vector<std::string> await_addresses(std::future<std::vector<std::string>>& answer,
                                         Deadline deadline) {
  if (answer.wait_for(std::chrono::duration<double>(deadline.seconds_left())) !=
      std::future_status::ready) {
    throw std::runtime_error(
        fmt::format("no answer from the resolver within {} s", kResolverSeconds));
  }
  return answer.get();
}

}  // namespace

NodeSnapshot take_snapshot(const SnapshotRequest& request) {
  const Path& root = request.root;
  const Variables& environment = request.environment;
  NodeSnapshot node;
  const auto attempt = [&](const char* what, const auto& collector) {
    try {
      collector();
    } catch (const std::exception& error) {
      node.problems.push_back(fmt::format("{}: {}", what, error.what()));
    }
  };

  attempt("system", [&] { node.system = read_system(root); });
  std::future<std::vector<std::string>> own_addresses;
  const Deadline resolver_deadline = Deadline::in(kResolverSeconds);
  attempt("host name", [&] { own_addresses = start_resolving(node.system.hostname); });

  if (request.node_variables_checked ||
      slurm_variables_describe(node.system.hostname, environment)) {
    node.name = value_of(environment, "SLURMD_NODENAME");
    const Place place = place_of_task(environment);
    node.switches = place.switches;
    node.unit = place.unit;
  } else {
    // Without the domain, as Slurm names a node by default.
    node.name = node.system.hostname.substr(0, node.system.hostname.find('.'));
  }
  node.tasks = request.tasks;
  node.limits = request.limits.value_or(read_limits(environment, request.limits_pending));
  node.shared_memory = read_shared_memory(root);
  if (!request.without_software) {
    node.environment = recorded_variables(environment);
    node.modules = loaded_modules(environment);
    if (!request.nccl_command.empty() && !gpus_of_step(environment).empty())
      attempt("NCCL", [&] { node.nccl = find_nccl(request.nccl_command, environment); });
    if (!node.nccl) {
      node.mpi = find_mpi(request.program, environment, request.launcher, node.problems,
                          request.loaded_libraries);
    }
    attempt("settings files", [&] {
      node.settings_files = node.nccl ? read_nccl_files(node.nccl->family, root, environment)
                                      : read_settings_files(root, node.mpi, environment);
    });
    if (!node.nccl) attempt("NCCL", [&] { record_nccl_beside_mpi(request, node); });
  }

  InterfaceAddresses addresses;
  attempt("addresses", [&] { addresses = live_addresses(); });
  attempt("interfaces", [&] { node.interfaces = read_interfaces(root, addresses); });
  attempt("RDMA", [&] { node.rdma_devices = read_verbs_devices(root); });
  attempt("Slingshot", [&] {
    for (RdmaDevice& device : read_slingshot_devices(root)) {
      node.rdma_devices.push_back(std::move(device));
    }
  });
  std::vector<PciFunction> functions;
  attempt("PCI", [&] {
    functions = list_pci_functions(root);
    record_pci_models(functions, node);
    node.idle_adapters = find_idle_adapters(root, functions, node.rdma_devices);
  });

  node.kind = hardware_kind(node, root, functions);
  attempt("device access", [&] { set_denied_devices_aside(node, root); });
  // The tools list only what may be opened.
  std::string denied;
  for (const RdmaDevice& device : node.denied_devices) denied += device.name;
  node.profile = digest(node.kind + denied + node.mpi.launcher.path + (node.nccl ? "nccl" : "") +
                        environment_key(node.mpi, environment, node.settings_files));
  if (own_addresses.valid()) {
    attempt("host name", [&] {
      node.system.hostname_addresses = await_addresses(own_addresses, resolver_deadline);
    });
  }
  return node;
}

CounterSample sample_counters(const Path& root) {
  CounterSample sample;
  sample.seconds = monotonic_seconds();
  sample_interfaces(root, sample);
  sample_verbs_ports(root, sample);
  sample_slingshot_ports(root, sample);
  return sample;
}

}  // namespace fabric_diag

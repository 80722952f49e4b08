// Puts a snapshot into words, so that nodes can be compared by them.
#include <fmt/core.h>

#include <algorithm>

#include "report/gpus.hpp"
#include "report/groups.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string binary_phrase(const Binary& binary) {
  return binary.path + framed(" (build id ", binary.build_id, ")");
}

std::string settings_phrase(const SettingsFile& file) {
  std::string lines;
  for (const auto& [key, value] : file.values) lines += fmt::format("{} = {}\n", key, value);
  if (file.windows_line_ends) lines += "(saved with Windows line ends)";
  return lines.empty() ? "no settings" : std::string(trim(lines));
}

void describe_nccl(const NcclStack& nccl, PropertyGrouper& out) {
  const std::string family(name_of(nccl.family));
  out.set(family, nccl.source == NcclSource::Application ? "linked by the application"
                                                         : "of the job's Python");
  out.set_if_known(family + " library", binary_phrase(nccl.library));
  out.set_if_known("network plugin", binary_phrase(nccl.net_plugin));
}

void describe_mpi(const MpiStack& mpi, const SoftwareProfile& profile, PropertyGrouper& out) {
  const std::string family(name_of(mpi.family));
  const std::string version = profile.mpi_version.empty() ? family : profile.mpi_version;
  out.set("MPI", mpi.source == MpiSource::None          ? "none found"
                 : mpi.source == MpiSource::Application ? version + ", linked by the application"
                                                        : version + ", found on PATH");
  out.set_if_known("MPI library", binary_phrase(mpi.library));
  out.set_if_known("launcher",
                   join_filled({profile.launcher_version, binary_phrase(mpi.launcher)}, ", "));
  out.set_if_known("PMIx", join_filled({profile.pmix_version, binary_phrase(mpi.pmix)}, ", "));
  out.set_if_known("UCX", binary_phrase(mpi.ucx));
  out.set_if_known("GPU-aware MPI", gpu_support_phrase(profile.gpu));
  out.set_if_known("compiler wrapper", mpi.compiler);
  out.set_if_known("wrapper compiles with", profile.compile_line);
  out.set_if_known("wrapper links with", profile.link_line);
}

void describe_software(const NodeSnapshot& node, const SoftwareProfile& profile,
                       PropertyGrouper& out) {
  if (node.nccl) {
    describe_nccl(*node.nccl, out);
  } else {
    describe_mpi(node.mpi, profile, out);
  }
  out.set("modules", node.modules.empty() ? "none loaded" : join(node.modules, "\n"));
  for (const SettingsFile& file : node.settings_files) {
    out.set("settings in " + file.path, settings_phrase(file));
  }
}

std::string limit_phrase(const Limit& limit, std::string (*amount)(std::uint64_t)) {
  const auto bound = [&](const auto& value) { return value ? amount(*value) : "unlimited"; };
  std::string phrase = bound(limit.soft);
  if (limit.hard != limit.soft) phrase += fmt::format(" (hard limit {})", bound(limit.hard));
  if (limit.origin == LimitOrigin::Slurmd) phrase += ", from slurmd";
  if (limit.origin == LimitOrigin::SubmittingShell) phrase += ", from the submitting shell";
  return phrase;
}

// Free space is always a little different, so only a shortage sets a node apart.
std::string shared_memory_phrase(const SharedMemory& memory) {
  const bool nearly_full = memory.free_bytes < memory.size_bytes / 10;
  return join_filled({readable_bytes(memory.size_bytes), memory.writable ? "" : "not writable",
                      nearly_full ? "over 90% full" : ""},
                     ", ");
}

std::string binding_phrase(const std::vector<TaskBinding>& tasks) {
  if (tasks.empty()) return "";
  std::vector<std::string> masks;
  masks.reserve(tasks.size());
  for (const TaskBinding& task : tasks) masks.push_back(task.cpus);
  const bool alike = std::equal(masks.begin() + 1, masks.end(), masks.begin());
  return fmt::format("{} on CPUs {}", counted(tasks.size(), "task"),
                     alike ? masks.front() : join(masks, " | "));
}

void describe_system(const NodeSnapshot& node, PropertyGrouper& out) {
  out.set_if_known("operating system", node.system.os);
  out.set_if_known("kernel", node.system.kernel);
  out.set_if_known("kernel modules", join(node.system.kernel_modules, " "));
  out.set_if_known("GPUDirect modules", gpudirect_phrase(node.system));
  out.set_if_known("processor", node.system.cpu_model);
  out.set_if_known("online CPUs", node.system.online_cpus);
  out.set_if_known("binding", binding_phrase(node.tasks));
  out.set("locked memory", limit_phrase(node.limits.memlock_bytes, readable_bytes));
  out.set("open files", limit_phrase(node.limits.open_files, readable_count));
  out.set("stack", limit_phrase(node.limits.stack_bytes, readable_bytes));
  out.set("processes", limit_phrase(node.limits.processes, readable_count));
  out.set("address space", limit_phrase(node.limits.address_space_bytes, readable_bytes));
  out.set("/dev/shm", shared_memory_phrase(node.shared_memory));
  out.set("ptrace scope", std::to_string(node.system.ptrace_scope));
  out.set_if_known("could not be read", join(node.problems, "\n"));
}

std::string pcie_phrase(const PciPlace& place) {
  if (place.path.empty() || place.path.front().width == 0) return "";
  const PcieHop& link = place.path.front();
  const std::string phrase = fmt::format("PCIe {:g} GT/s x{}", link.speed_GTps, link.width);
  const bool at_best = link.speed_GTps >= link.max_speed_GTps && link.width >= link.max_width;
  return phrase +
         (at_best ? ""
                  : fmt::format(" (card: {:g} GT/s x{})", link.max_speed_GTps, link.max_width));
}

std::string interface_phrase(const NetInterface& interface) {
  const char* state = !interface.up ? "down" : interface.carrier ? "up" : "no carrier";
  return join_filled(
      {std::string(name_of(interface.kind)), state, fmt::format("MTU {}", interface.mtu),
       interface.speed_Mbps > 0 ? fmt::format("{:g} Gb/s", interface.speed_Mbps / 1000.0) : "",
       framed("over ", join(interface.lower, " ")), framed("driver ", interface.pci.driver),
       interface.addresses.empty() ? "no address" : ""},
      ", ");
}

std::string port_phrase(const RdmaPort& port) {
  return join_filled({std::string(name_of(port.link_layer)),
                      std::string(name_of(port.state)) + framed(" (", port.physical_state, ")"),
                      port.rate_Gbps > 0 ? fmt::format("{:g} Gb/s{}", port.rate_Gbps,
                                                       framed(" (", port.rate_name, ")"))
                                         : "",
                      join(port.interfaces, " ")},
                     ", ");
}

void describe_network(const NodeSnapshot& node, PropertyGrouper& out) {
  const std::string topology =
      join_filled({node.switches.empty() ? "" : "tree of switches",
                   node.unit.shape == UnitShape::None ? "" : std::string(name_of(node.unit.shape))},
                  ", ");
  if (!topology.empty()) out.set("Slurm topology", topology);
  for (const RdmaDevice& device : node.rdma_devices) {
    out.set(device.name,
            join_filled({"RDMA device", device.model, device.board_id,
                         framed("firmware ", device.firmware), pcie_phrase(device.pci)},
                        ", "));
    for (const RdmaPort& port : device.ports) {
      out.set(fmt::format("{}:{}", device.name, port.number), port_phrase(port));
    }
  }
  for (const RdmaDevice& device : node.denied_devices) {
    out.set(device.name, "RDMA device that this job may not open");
  }
  for (const PciPlace& adapter : node.idle_adapters) {
    out.set("adapter " + adapter.address, "no RDMA device" + framed(", driver ", adapter.driver));
  }
  for (const NetInterface& interface : node.interfaces) {
    if (interface.kind != InterfaceKind::Loopback) {
      out.set("interface " + interface.name, interface_phrase(interface));
    }
  }
}

Properties compare_variables(const std::vector<NodeSnapshot>& nodes) {
  PropertyGrouper grouper;
  std::unordered_map<std::string_view, bool> is_nodes_own;
  for (const NodeSnapshot& node : nodes) {
    grouper.start_node(node.name);
    for (const auto& [name, value] : node.environment) {
      const auto [known, is_new] = is_nodes_own.try_emplace(name, false);
      if (is_new) {
        known->second =
            is_identity_variable(name) &&
            !std::all_of(nodes.begin(), nodes.end(), [&name = name, &value = value](auto& other) {
              const auto found = other.environment.find(name);
              return found != other.environment.end() && found->second == value;
            });
      }
      if (!known->second) grouper.set(name, value);
    }
  }
  Properties variables = grouper.finish();
  std::sort(variables.begin(), variables.end(),
            [](const Property& a, const Property& b) { return a.name < b.name; });
  std::stable_partition(variables.begin(), variables.end(),
                        [](const Property& one) { return !is_identity_variable(one.name); });
  return variables;
}

}  // namespace

NodeComparison compare_nodes(const Evidence& evidence) {
  const SoftwareProfile no_profile;
  PropertyGrouper software;
  PropertyGrouper system;
  PropertyGrouper network;
  for (const NodeSnapshot& node : evidence.nodes) {
    for (PropertyGrouper* grouper : {&software, &system, &network}) grouper->start_node(node.name);
    const SoftwareProfile* profile = profile_of(evidence, node);
    describe_software(node, profile != nullptr ? *profile : no_profile, software);
    describe_system(node, system);
    describe_network(node, network);
  }
  return {software.finish(), system.finish(), network.finish(), compare_variables(evidence.nodes)};
}

}  // namespace fabric_diag

// What one node looks like to a task that is about to start on it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/devices.hpp"
#include "model/nccl.hpp"
#include "model/software.hpp"
#include "model/topology_unit.hpp"

namespace fabric_diag {

enum class LimitOrigin { Unknown, Slurmd, SubmittingShell };
FD_NAMES(LimitOrigin, "unknown", "slurmd", "submitting-shell")

struct Limit {
  std::optional<std::uint64_t> soft;  // empty: unlimited
  std::optional<std::uint64_t> hard;
  LimitOrigin origin = LimitOrigin::Unknown;
  FD_FIELDS(soft, hard, origin)
};

struct Limits {
  Limit memlock_bytes;
  Limit open_files;
  Limit stack_bytes;
  Limit processes;
  Limit address_space_bytes;
  FD_FIELDS(memlock_bytes, open_files, stack_bytes, processes, address_space_bytes)
};

struct SharedMemory {
  bool writable = true;
  std::uint64_t size_bytes = 0;
  std::uint64_t free_bytes = 0;
  FD_FIELDS(writable, size_bytes, free_bytes)
};

struct TaskBinding {
  int rank = 0;
  std::string cpus;
  FD_FIELDS(rank, cpus)
};

struct SystemFacts {
  std::string hostname;
  std::vector<std::string> hostname_addresses;  // what the node's own name resolves to there
  std::string kernel;
  std::string os;
  std::string cpu_model;
  std::string online_cpus;
  int ptrace_scope = 0;
  std::vector<std::string> kernel_modules;  // those that matter to MPI: knem, nvidia_peermem, ...
  FD_FIELDS(hostname, hostname_addresses, kernel, os, cpu_model, online_cpus, ptrace_scope,
            kernel_modules)
};

struct PciModel {
  int vendor = 0;
  int device = 0;
  FD_FIELDS(vendor, device)
};

struct NodeSnapshot {
  std::string name;                   // Slurm's name for the node
  std::vector<std::string> switches;  // from Slurm's topology, top switch first
  TopologyUnit unit;
  SystemFacts system;
  SharedMap<std::string> environment;  // only the recorded variables, with secrets withheld
  std::vector<std::string> modules;
  std::vector<SettingsFile> settings_files;  // within a kind, the weakest first
  MpiStack mpi;
  std::optional<NcclStack> nccl;  // only for a step with GPUs that uses no MPI; `mpi` is then empty
  std::optional<NcclStack> nccl_beside_mpi;  // only if the step has settings for it, too
  Limits limits;
  SharedMemory shared_memory;
  std::vector<TaskBinding> tasks;  // empty when the application's ranks were not seen
  std::vector<NetInterface> interfaces;
  std::vector<RdmaDevice> rdma_devices;
  std::vector<RdmaDevice> denied_devices;  // further ones, which the job may not open
  std::vector<PciPlace> idle_adapters;     // RDMA-capable PCI functions with no RDMA device
  std::vector<PciModel> adapters;          // those that MPI's traffic would take, in sorted order
  std::vector<PciModel> gpus;              // all on the bus, whichever the job may use
  std::string kind;                        // key of its Topology: equal for equal layouts
  std::string profile;                     // key of its SoftwareProfile
  std::vector<std::string> problems;       // collectors that failed
  FD_FIELDS(name, switches, unit, system, environment, modules, settings_files, mpi, nccl,
            nccl_beside_mpi, limits, shared_memory, tasks, interfaces, rdma_devices, denied_devices,
            idle_adapters, adapters, gpus, kind, profile, problems)
};

// "MPI", "NCCL" or "RCCL": what passes the job's messages.
std::string_view messenger_of(const NodeSnapshot& node);
// The first that has NCCL or RCCL; null if none has.
const NodeSnapshot* node_with_nccl(const std::vector<NodeSnapshot>& nodes);

// Saves memory, and changes nothing.
void share_equal_entries(NodeSnapshot& node, const NodeSnapshot& other);
// Appends it, sharing with the last.
NodeSnapshot& add_snapshot(std::vector<NodeSnapshot>& nodes, NodeSnapshot node);

}  // namespace fabric_diag

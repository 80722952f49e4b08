// The inside of one kind of node, from hwloc. CPU sets are lists such as "0-15,32-47".
#pragma once

#include <string>
#include <vector>

#include "model/fields.hpp"

namespace fabric_diag {

struct NumaDomain {
  int index = 0;
  int package = 0;
  std::string cpus;
  FD_FIELDS(index, package, cpus)
};

enum class DeviceRole { Rdma, Network, Gpu };
FD_NAMES(DeviceRole, "rdma", "network", "gpu")

// The smallest part of the node that two devices share.
enum class Nearness { Unknown, PcieSwitch, HostBridge, Socket, Node };
FD_NAMES(Nearness, "unknown", "pcie-switch", "host-bridge", "socket", "node")

struct DevicePlace {
  std::string name;
  DeviceRole role = DeviceRole::Network;
  std::string pci_address;
  int package = -1;  // -1: equally near to all
  std::vector<int> numa_domains;
  std::string cpus;
  std::vector<std::string> nearest_adapters;  // of a GPU
  Nearness nearness = Nearness::Unknown;
  FD_FIELDS(name, role, pci_address, package, numa_domains, cpus, nearest_adapters, nearness)
};

struct Topology {
  std::string key;
  std::string problem;  // why the rest is empty
  int packages = 0;
  std::vector<std::string> cores;  // each core's hardware threads
  std::vector<NumaDomain> numa_domains;
  std::vector<DevicePlace> devices;
  std::string xml;
  FD_FIELDS(key, problem, packages, cores, numa_domains, devices, xml)
};

}  // namespace fabric_diag

#pragma once

#include "model/devices.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// `device` is the link of that name in an interface's or RDMA device's folder.
PciPlace read_pci_place(const Path& device);

struct PciFunction {
  std::string address;
  int class_id = 0;  // class and subclass, such as 0x0207
  int vendor = 0;
  int device = 0;
};

bool is_gpu(const PciFunction& function);

// The network adapters and GPUs.
std::vector<PciFunction> list_pci_functions(const Path& root);

// Fabric adapters that none of `devices` belongs to. Ethernet cards that could do RoCE are left
// out: many sites run those without their RDMA driver on purpose.
std::vector<PciPlace> find_idle_adapters(const Path& root,
                                         const std::vector<PciFunction>& functions,
                                         const std::vector<RdmaDevice>& devices);

}  // namespace fabric_diag

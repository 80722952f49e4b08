#include <fmt/core.h>
#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <tuple>

#include "collect/pci.hpp"
#include "collect/snapshot.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

using HwlocTopology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

// hwloc takes these options from the environment only. A value that the user set stays.
class DefaultVariable {
 public:
  DefaultVariable(const char* name, const char* value)
      : name_(name), ours_(value != nullptr && std::getenv(name) == nullptr) {
    if (ours_) ::setenv(name, value, 0);
  }
  DefaultVariable(const DefaultVariable&) = delete;
  DefaultVariable& operator=(const DefaultVariable&) = delete;
  ~DefaultVariable() {
    if (ours_) ::unsetenv(name_);
  }

 private:
  const char* name_;
  bool ours_;
};

HwlocTopology load_hwloc(const Path& root, const std::string& xml_file) {
  // These start GPU runtimes, contact X servers or run on every CPU in turn, and sysfs has all
  // that is needed here.
  const DefaultVariable plugins("HWLOC_PLUGINS_BLACKLIST",
                                "hwloc_gl,hwloc_opencl,hwloc_cuda,hwloc_nvml,hwloc_rsmi,"
                                "hwloc_levelzero,hwloc_pci,hwloc_xml_libxml");
  const DefaultVariable quiet("HWLOC_HIDE_ERRORS", "2");
  const DefaultVariable other_root("HWLOC_FSROOT", root == "/" ? nullptr : root.c_str());
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) throw_errno("start", "hwloc");
  HwlocTopology topology(raw, hwloc_topology_destroy);
  for (const char* component : {"gl", "opencl", "cuda", "nvml", "rsmi", "levelzero", "x86"}) {
    hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  }
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_io_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  // Left to itself, hwloc would describe this machine instead of a file that it cannot open.
  if ((!xml_file.empty() && hwloc_topology_set_xml(raw, xml_file.c_str()) != 0) ||
      hwloc_topology_load(raw) != 0) {
    throw_errno("load into hwloc " HWLOC_VERSION " the topology of",
                xml_file.empty() ? "this node" : xml_file);
  }
  return topology;
}

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t topology, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> objects;
  for (hwloc_obj_t object = hwloc_get_next_obj_by_type(topology, type, nullptr); object != nullptr;
       object = object->next_cousin) {
    objects.push_back(object);
  }
  return objects;
}

std::set<int> members_of(hwloc_const_bitmap_t bitmap) {
  std::set<int> members;
  for (int i = hwloc_bitmap_first(bitmap); i >= 0; i = hwloc_bitmap_next(bitmap, i)) {
    members.insert(i);
  }
  return members;
}

bool overlaps(hwloc_const_bitmap_t bitmap, const std::set<int>& cpus) {
  return std::any_of(cpus.begin(), cpus.end(),
                     [&](int cpu) { return hwloc_bitmap_isset(bitmap, cpu) != 0; });
}

// -1 unless exactly one package has any of the CPUs.
int package_of(hwloc_topology_t topology, const std::set<int>& cpus) {
  std::vector<int> packages;
  for (hwloc_obj_t package : objects_of(topology, HWLOC_OBJ_PACKAGE)) {
    if (overlaps(package->cpuset, cpus))
      packages.push_back(static_cast<int>(package->logical_index));
  }
  return packages.size() == 1 ? packages[0] : -1;
}

DevicePlace placed_at(hwloc_topology_t topology, DevicePlace place, const std::set<int>& cpus) {
  place.cpus = format_cpu_list(cpus);
  place.package = package_of(topology, cpus);
  for (hwloc_obj_t numa : objects_of(topology, HWLOC_OBJ_NUMANODE)) {
    if (overlaps(numa->cpuset, cpus))
      place.numa_domains.push_back(static_cast<int>(numa->os_index));
  }
  return place;
}

std::set<int> cpus_near(hwloc_topology_t topology, hwloc_obj_t device) {
  return members_of(hwloc_get_non_io_ancestor_obj(topology, device)->cpuset);
}

PciFunction pci_function_of(hwloc_obj_t object) {
  if (object->type != HWLOC_OBJ_PCI_DEVICE) return {};
  const auto pci = object->attr->pcidev;
  return {fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func),
          pci.class_id, pci.vendor_id, pci.device_id};
}

std::vector<DevicePlace> devices_known_to_hwloc(hwloc_topology_t topology) {
  std::vector<DevicePlace> places;
  const auto add = [&](hwloc_obj_t object, std::string name, DeviceRole role, std::string address) {
    DevicePlace place;
    place.name = std::move(name);
    place.role = role;
    place.pci_address = std::move(address);
    places.push_back(placed_at(topology, std::move(place), cpus_near(topology, object)));
  };
  for (hwloc_obj_t device : objects_of(topology, HWLOC_OBJ_OS_DEVICE)) {
    const bool rdma = device->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS;
    if (device->name != nullptr && (rdma || device->attr->osdev.type == HWLOC_OBJ_OSDEV_NETWORK)) {
      add(device, device->name, rdma ? DeviceRole::Rdma : DeviceRole::Network,
          pci_function_of(device->parent).address);
    }
  }
  int gpus = 0;
  for (hwloc_obj_t device : objects_of(topology, HWLOC_OBJ_PCI_DEVICE)) {
    const PciFunction function = pci_function_of(device);
    if (is_gpu(function))
      add(device, fmt::format("gpu{}", gpus++), DeviceRole::Gpu, function.address);
  }
  return places;
}

void add_other_rdma_devices(hwloc_topology_t topology, const NodeSnapshot& node,
                            std::vector<DevicePlace>& places) {
  for (const RdmaDevice& device : node.rdma_devices) {
    const auto same = [&](const DevicePlace& place) { return place.name == device.name; };
    if (std::any_of(places.begin(), places.end(), same)) continue;
    std::set<int> cpus = parse_cpu_list(device.pci.local_cpus);
    if (cpus.empty()) cpus = members_of(hwloc_get_root_obj(topology)->cpuset);
    DevicePlace place;
    place.name = device.name;
    place.role = DeviceRole::Rdma;
    place.pci_address = device.pci.address;
    places.push_back(placed_at(topology, std::move(place), cpus));
  }
}

Nearness nearness_of(hwloc_topology_t topology, const DevicePlace& a, const DevicePlace& b) {
  const auto device = [&](const DevicePlace& place) {
    return hwloc_get_pcidev_by_busidstring(topology, place.pci_address.c_str());
  };
  // hwloc's own search for a common ancestor does not take I/O objects.
  std::set<hwloc_obj_t> above_a;
  for (hwloc_obj_t object = device(a); object != nullptr; object = object->parent) {
    above_a.insert(object);
  }
  hwloc_obj_t common = device(b);
  while (common != nullptr && above_a.count(common) == 0) common = common->parent;
  if (common != nullptr && common->type == HWLOC_OBJ_BRIDGE) {
    const bool is_host = common->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST;
    return is_host ? Nearness::HostBridge : Nearness::PcieSwitch;
  }
  if (a.package < 0 || b.package < 0) return Nearness::Unknown;
  return a.package == b.package ? Nearness::Socket : Nearness::Node;
}

void pair_gpus_with_adapters(hwloc_topology_t topology, std::vector<DevicePlace>& places) {
  const auto is_rdma = [](const DevicePlace& place) { return place.role == DeviceRole::Rdma; };
  const DeviceRole adapter_role =
      std::any_of(places.begin(), places.end(), is_rdma) ? DeviceRole::Rdma : DeviceRole::Network;
  for (DevicePlace& gpu : places) {
    if (gpu.role != DeviceRole::Gpu) continue;
    std::map<Nearness, std::vector<std::string>> adapters;
    for (const DevicePlace& adapter : places) {
      if (adapter.role != adapter_role) continue;
      adapters[nearness_of(topology, gpu, adapter)].push_back(adapter.name);
    }
    adapters.erase(Nearness::Unknown);
    if (!adapters.empty()) std::tie(gpu.nearness, gpu.nearest_adapters) = *adapters.begin();
  }
}

std::string export_xml(hwloc_topology_t topology) {
  char* buffer = nullptr;
  int length = 0;
  if (hwloc_topology_export_xmlbuffer(topology, &buffer, &length, 0) != 0) {
    throw_errno("export as XML", "the topology");
  }
  std::string xml = buffer;
  hwloc_free_xmlbuffer(topology, buffer);
  return xml;
}

Topology describe_topology(hwloc_topology_t hwloc, const NodeSnapshot& node) {
  Topology topology;
  topology.packages = static_cast<int>(objects_of(hwloc, HWLOC_OBJ_PACKAGE).size());
  std::vector<hwloc_obj_t> cores = objects_of(hwloc, HWLOC_OBJ_CORE);
  if (cores.empty()) cores = objects_of(hwloc, HWLOC_OBJ_PU);
  for (hwloc_obj_t core : cores)
    topology.cores.push_back(format_cpu_list(members_of(core->cpuset)));
  for (hwloc_obj_t numa : objects_of(hwloc, HWLOC_OBJ_NUMANODE)) {
    const std::set<int> cpus = members_of(numa->cpuset);
    topology.numa_domains.push_back(
        {static_cast<int>(numa->os_index), package_of(hwloc, cpus), format_cpu_list(cpus)});
  }
  topology.devices = devices_known_to_hwloc(hwloc);
  add_other_rdma_devices(hwloc, node, topology.devices);
  pair_gpus_with_adapters(hwloc, topology.devices);
  topology.xml = export_xml(hwloc);
  return topology;
}

}  // namespace

Topology collect_topology(const NodeSnapshot& node, const Path& root) {
  Topology topology;
  try {
    const HwlocTopology hwloc = load_hwloc(root, value_of(node.environment, "HWLOC_XMLFILE"));
    topology = describe_topology(hwloc.get(), node);
  } catch (const std::exception& error) {
    topology.problem = error.what();
  }
  topology.key = node.kind;
  return topology;
}

}  // namespace fabric_diag

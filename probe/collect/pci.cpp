#include "collect/pci.hpp"

#include <algorithm>

#include "collect/sysfs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr const char* kPciDevices = "sys/bus/pci/devices";

enum PciClass {
  kEthernetClass = 0x0200,
  kInfiniBandClass = 0x0207,
  kFabricClass = 0x0208,
  kVgaClass = 0x0300,
  k3dClass = 0x0302,
  kOtherDisplayClass = 0x0380,
  kOldInfiniBandClass = 0x0c06,
  kAcceleratorClass = 0x1200,
};

enum PciVendor { kAmd = 0x1002, kNvidia = 0x10de, kHpe = 0x1590, kCray = 0x17db, kAmazon = 0x1d0f };

// "0000:3b:00.1"; the domain can be longer.
bool is_pci_address(std::string_view name) {
  const std::size_t size = name.size();
  return size >= 12 && name[size - 2] == '.' && name[size - 5] == ':' && name[size - 8] == ':';
}

PcieHop read_hop(const Path& folder) {
  PcieHop hop;
  if (is_pci_address(folder.filename().native())) hop.address = folder.filename();
  hop.speed_GTps = read_leading_number(folder / "current_link_speed");
  hop.max_speed_GTps = read_leading_number(folder / "max_link_speed");
  // 63 and 255 are what a function without a link of its own reports.
  const auto lanes = [](int width) { return width <= 32 ? width : 0; };
  hop.width = lanes(read_integer(folder / "current_link_width"));
  hop.max_width = lanes(read_integer(folder / "max_link_width"));
  return hop;
}

bool is_fabric_adapter(const PciFunction& function) {
  const bool slingshot = (function.vendor == kCray && function.device == 0x0501) ||
                         (function.vendor == kHpe && function.device == 0x0371);
  const bool efa = function.vendor == kAmazon && (function.device & 0xfff0) == 0xefa0;
  return slingshot || efa || function.class_id == kInfiniBandClass ||
         function.class_id == kFabricClass || function.class_id == kOldInfiniBandClass;
}

}  // namespace

PciPlace read_pci_place(const Path& device) {
  if (!path_exists(device)) return {};
  Path folder = real_path(device);
  // A virtio or auxiliary device sits one level below its PCI function.
  if (!is_pci_address(folder.filename().native()) &&
      is_pci_address(folder.parent_path().filename().native())) {
    folder = folder.parent_path();
  }
  PciPlace place;
  std::error_code ignored;
  place.driver = std::filesystem::read_symlink(device / "driver", ignored).filename();
  place.local_cpus = read_attribute(folder / "local_cpulist");
  const PcieHop adapter = read_hop(folder);
  if (adapter.address.empty() && adapter.max_width == 0 && adapter.width == 0) return place;
  place.address = adapter.address;
  place.path.push_back(adapter);
  for (folder = folder.parent_path(); is_pci_address(folder.filename().native());
       folder = folder.parent_path()) {
    place.path.push_back(read_hop(folder));
  }
  return place;
}

bool is_gpu(const PciFunction& function) {
  // Other VGA devices are the console of the management controller.
  return function.class_id == k3dClass || function.class_id == kOtherDisplayClass ||
         (function.class_id == kVgaClass && function.vendor == kNvidia) ||
         (function.class_id == kAcceleratorClass && function.vendor == kAmd);
}

std::vector<PciFunction> list_pci_functions(const Path& root) {
  std::vector<PciFunction> functions;
  for (const std::string& address : list_folder(root / kPciDevices)) {
    const Path folder = root / kPciDevices / address;
    PciFunction function{address, read_integer(folder / "class") >> 8};
    const int base_class = function.class_id >> 8;
    const bool network = base_class == kEthernetClass >> 8 || is_fabric_adapter(function);
    if (!network && base_class != kVgaClass >> 8 && function.class_id != kAcceleratorClass)
      continue;
    function.vendor = read_integer(folder / "vendor");
    function.device = read_integer(folder / "device");
    if (network || is_gpu(function)) functions.push_back(function);
  }
  return functions;
}

std::vector<PciPlace> find_idle_adapters(const Path& root,
                                         const std::vector<PciFunction>& functions,
                                         const std::vector<RdmaDevice>& devices) {
  std::vector<PciPlace> idle;
  for (const PciFunction& function : functions) {
    const auto drives_it = [&](const RdmaDevice& one) {
      return one.pci.address == function.address;
    };
    if (!is_fabric_adapter(function) || std::any_of(devices.begin(), devices.end(), drives_it)) {
      continue;
    }
    const Path folder = root / kPciDevices / function.address;
    PciPlace place = read_pci_place(folder);
    const bool kept_for_guests = path_exists(folder / "physfn") || contains(place.driver, "vfio");
    if (!kept_for_guests) idle.push_back(std::move(place));
  }
  return idle;
}

}  // namespace fabric_diag

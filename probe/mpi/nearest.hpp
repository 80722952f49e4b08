#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

namespace fabric_diag {

// As nearest_adapter takes it; "" if sysfs does not say.
inline std::string place_on_bus(const std::string& address, const std::string& root = "") {
  const std::string folder = root + "/sys/bus/pci/devices/" + address;
  std::array<char, PATH_MAX> path{};
  if (::realpath(folder.c_str(), path.data()) == nullptr) return "";
  const char* const bridges = std::strstr(path.data(), "/pci");
  if (bridges == nullptr) return "";
  int domain = -1;
  std::ifstream(folder + "/numa_node") >> domain;
  return domain < 0 ? bridges + 1 : std::to_string(domain) + bridges;
}

// The place of the adapter that shares the most of its way with the GPU. A way is the NUMA domain
// and then the PCI bridges, as "0/pci0000:10/0000:10:01.0/0000:11:00.0". GPUs that are equally near
// to several take turns. -1 if none is in its domain.
inline int nearest_adapter(const std::string& gpu, int gpu_number,
                           const std::vector<std::string>& adapters) {
  std::ptrdiff_t most_shared = 1;  // slashes
  std::vector<int> nearest;
  for (std::size_t place = 0; place < adapters.size(); ++place) {
    const std::string& adapter = adapters[place];
    const auto parting = std::mismatch(gpu.begin(), gpu.end(), adapter.begin(), adapter.end());
    const std::ptrdiff_t shared = std::count(gpu.begin(), parting.first, '/');
    if (shared > most_shared) nearest.clear();
    if (shared >= most_shared) nearest.push_back(static_cast<int>(place));
    most_shared = std::max(most_shared, shared);
  }
  return nearest.empty() ? -1 : nearest[gpu_number % nearest.size()];
}

}  // namespace fabric_diag

#include "report/gpus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {

std::string gpu_support_phrase(const GpuSupport& support) {
  if (!support.aware) return framed("unknown (", support.basis, ")");
  return (*support.aware ? "yes" : "no") + framed(" (", support.basis, ")");
}

std::vector<std::string> gpudirect_modules(const SystemFacts& system) {
  std::vector<std::string> modules;
  std::copy_if(
      system.kernel_modules.begin(), system.kernel_modules.end(), std::back_inserter(modules),
      [](const std::string& name) {
        return is_one_of(name, {"nvidia_peermem", "nv_peer_mem", "efa_nv_peermem", "gdrdrv"});
      });
  return modules;
}

std::string gpudirect_phrase(const SystemFacts& system) {
  const std::vector<std::string> modules = gpudirect_modules(system);
  if (!modules.empty()) return join(modules, " ");
  if (is_one_of("nvidia", system.kernel_modules)) return "none loaded; DMA-BUF may stand in";
  return is_one_of("amdgpu", system.kernel_modules) ? "amdgpu needs none" : "";
}

std::string nearest_adapters_phrase(const DevicePlace& device) {
  constexpr auto kWhere =
      name_list("at an unknown distance", "under the same PCIe switch",
                "under the same host bridge", "on the same socket", "on another socket");
  if (device.nearest_adapters.empty()) return "";
  return fmt::format("nearest to {}, {}", join(device.nearest_adapters, " and "),
                     kWhere.at(static_cast<std::size_t>(device.nearness)));
}

}  // namespace fabric_diag

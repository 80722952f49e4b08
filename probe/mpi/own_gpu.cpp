#include "own_gpu.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "control.hpp"
#include "nearest.hpp"
#include "protocol.hpp"

namespace fabric_diag {
namespace {

std::unique_ptr<Gpu> opened_gpu;

std::unique_ptr<Gpu> gpu_of_any_runtime(int number) {
  if (void* cuda = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL))
    return std::make_unique<Gpu>(GpuRuntime::Cuda, cuda, number);
  // The one that MPI has brought in comes first.
  if (::dlsym(RTLD_DEFAULT, "hipInit") != nullptr)
    return std::make_unique<Gpu>(GpuRuntime::Hip, RTLD_DEFAULT, number);
  for (const char* name : {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6"}) {
    if (void* hip = ::dlopen(name, RTLD_NOW | RTLD_GLOBAL))
      return std::make_unique<Gpu>(GpuRuntime::Hip, hip, number);
  }
  throw GpuError("neither CUDA's driver nor HIP can be loaded");
}

// Only now is it known which of the node's GPUs the runtime means by its number.
void choose_adapter(const Gpu& gpu, int number) {
  const char* const offered = std::getenv(kAdaptersVariable);
  if (offered == nullptr) return;
  std::vector<std::string> ports;
  std::vector<std::string> places;
  std::istringstream words(offered);
  for (std::string port, address; words >> port >> address;) {
    ports.push_back(port);
    places.push_back(place_on_bus(address));
  }
  const int nearest = nearest_adapter(place_on_bus(gpu.pci_address()), number, places);
  if (nearest >= 0) ::setenv("UCX_NET_DEVICES", ports[nearest].c_str(), 1);
}

}  // namespace

void open_own_gpu() {
  const char* const number = std::getenv(kGpuVariable);
  if (number == nullptr) return;
  try {
    opened_gpu = gpu_of_any_runtime(std::atoi(number));
    choose_adapter(*opened_gpu, std::atoi(number));
  } catch (const GpuError& error) {
    tell_controller(verb::kUnfit + (" " + std::string(error.what())));
    std::_Exit(1);
  }
}

void close_own_gpu() {
  if (opened_gpu) opened_gpu->close();
}

Gpu* own_gpu() { return opened_gpu.get(); }

}  // namespace fabric_diag

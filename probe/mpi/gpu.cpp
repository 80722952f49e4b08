#include "gpu.hpp"

#include <dlfcn.h>

#include <array>
#include <cctype>

namespace fabric_diag {

Gpu::Gpu(GpuRuntime kind, void* runtime, int number)
    : kind_(kind),
      runtime_(runtime),
      query_(find<void*>("cuStreamQuery", "hipStreamQuery")),
      to_device_(find<char*, const void*, std::size_t>("cuMemcpyHtoD_v2", "hipMemcpyHtoD")),
      to_host_(find<void*, const char*, std::size_t>("cuMemcpyDtoH_v2", "hipMemcpyDtoH")) {
  find<unsigned>("cuInit", "hipInit")(0);
  int count = 0;
  find<int*>("cuDeviceGetCount", "hipGetDeviceCount")(&count);
  if (number >= count) {
    throw GpuError("each rank needs a GPU of its own, and the task sees " + std::to_string(count));
  }
  if (kind == GpuRuntime::Hip) {
    device_ = number;
    find<int>(nullptr, "hipSetDevice")(number);
  } else {
    // The primary context is the one that NCCL's own copy of the CUDA runtime takes up.
    void* context = nullptr;
    find<int*, int>("cuDeviceGet", nullptr)(&device_, number);
    find<void**, int>("cuDevicePrimaryCtxRetain", nullptr)(&context, device_);
    find<void*>("cuCtxSetCurrent", nullptr)(context);
  }
  // With no flags, its work waits for the copies, which take the default stream.
  find<void**, unsigned>("cuStreamCreate", "hipStreamCreateWithFlags")(&stream_, 0);
}

void Gpu::close() {
  for (char* const memory : allocated_) find<char*>("cuMemFree_v2", "hipFree")(memory);
  find<void*>("cuStreamDestroy_v2", "hipStreamDestroy")(stream_);
  if (kind_ == GpuRuntime::Cuda) find<int>("cuDevicePrimaryCtxRelease_v2", nullptr)(device_);
}

bool Gpu::is_idle() const {
  constexpr int kNotReady = 600;  // in both
  const int status = query_.function(stream_);
  if (status != 0 && status != kNotReady) fail(query_.name, status);
  return status == 0;
}

std::string Gpu::pci_address() const {
  std::array<char, 32> text{};
  find<char*, int, int>("cuDeviceGetPCIBusId", "hipDeviceGetPCIBusId")(
      text.data(), static_cast<int>(text.size()) - 1, device_);
  for (char& letter : text) letter = static_cast<char>(std::tolower(letter));
  return text.data();
}

char* Gpu::allocate(std::size_t bytes) {
  char* memory = nullptr;
  find<char**, std::size_t>("cuMemAlloc_v2", "hipMalloc")(&memory, bytes);
  return allocated_.emplace_back(memory);
}

void Gpu::write(char* device, const void* host, std::size_t bytes) const {
  to_device_(device, host, bytes);
}

void Gpu::read(void* host, const char* device, std::size_t bytes) const {
  to_host_(host, device, bytes);
}

void* Gpu::address_of(const char* name) const {
  void* const address = ::dlsym(runtime_, name);
  if (address == nullptr) throw GpuError(std::string("the GPU's runtime lacks ") + name);
  return address;
}

void Gpu::fail(const char* call, int error) {
  throw GpuError(std::string(call) + " failed with error " + std::to_string(error));
}

}  // namespace fabric_diag

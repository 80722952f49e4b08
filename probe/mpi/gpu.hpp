// One GPU with one stream, through CUDA's driver or HIP, which are loaded at run time.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

namespace fabric_diag {

struct GpuError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class GpuRuntime { Cuda, Hip };

class Gpu {
 public:
  // `runtime` is from dlopen, and has the functions of `kind` or links what has.
  Gpu(GpuRuntime kind, void* runtime, int number);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  // Frees all that was allocated. Not a destructor's job: with work stuck on the stream it would
  // never return, and the driver does the same for a process that ends.
  void close();

  void* stream() const { return stream_; }
  bool is_idle() const;
  std::string pci_address() const;  // as sysfs spells it

  char* allocate(std::size_t bytes);
  // Both wait for the stream, so they are for when it is idle.
  void write(char* device, const void* host, std::size_t bytes) const;
  void read(void* host, const char* device, std::size_t bytes) const;

 private:
  template <class... Arguments>
  struct Call {
    const char* name;
    int (*function)(Arguments...);

    void operator()(Arguments... arguments) const {
      if (const int error = function(arguments...); error != 0) fail(name, error);
    }
  };
  template <class... Arguments>
  Call<Arguments...> find(const char* cuda_name, const char* hip_name) const {
    const char* const name = kind_ == GpuRuntime::Cuda ? cuda_name : hip_name;
    return {name, reinterpret_cast<int (*)(Arguments...)>(address_of(name))};
  }
  void* address_of(const char* name) const;
  [[noreturn]] static void fail(const char* call, int error);

  GpuRuntime kind_;
  void* runtime_;
  Call<void*> query_;
  Call<char*, const void*, std::size_t> to_device_;
  Call<void*, const char*, std::size_t> to_host_;
  int device_ = 0;
  void* stream_ = nullptr;
  std::vector<char*> allocated_;
};

}  // namespace fabric_diag

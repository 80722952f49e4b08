// What the stand-ins for the GPU's driver and for NCCL share.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>

namespace standin {

// A piece of work is tried each time that the stream is queried, until it returns true.
using Stream = std::deque<std::function<bool()>>;

// The address of device memory is one that the host cannot read, and this turns each into the
// other.
inline char* other_view(const void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<char*>(reinterpret_cast<std::uintptr_t>(address) ^ (1ULL << 54));
}

inline bool is_on_device(const void* address) { return other_view(address) < address; }

// That the open GPU needs to pass these on.
std::chrono::microseconds time_on_bus(std::size_t bytes);

// True if STANDIN_FAULT is "HOST:fault" or "all:fault".
bool is_planted(const char* fault);
bool has_dead_path();
// In the caller's own library, where a stack shows it.
[[noreturn]] static inline void hang() {
  while (true) ::pause();
}
// In the driver, and for ever if "slow-kernels" is planted.
void load_kernels();

}  // namespace standin

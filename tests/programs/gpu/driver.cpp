// Stands in for libcuda and HIP. A task sees as many GPUs as Slurm gave it, made of host memory.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "standin.hpp"

namespace {

constexpr int kNoDevice = 100;
constexpr int kNoContext = 201;
constexpr int kNotReady = 600;

bool has_context = false;
int opened = -1;
int blocks_held = 0;

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// The scenarios read there who touched a GPU, and what was left on it.
void note(const std::string& event) {
  if (FILE* ledger = std::fopen((variable("HOME") + "/gpu-ledger").c_str(), "a")) {
    std::fprintf(ledger, "%s %s\n", variable("SLURMD_NODENAME").c_str(), event.c_str());
    std::fclose(ledger);
  }
}

}  // namespace

bool standin::is_planted(const char* fault) {
  const std::string planted = variable("STANDIN_FAULT");
  return planted == variable("SLURMD_NODENAME") + ":" + fault ||
         planted == std::string("all:") + fault;
}

std::chrono::microseconds standin::time_on_bus(std::size_t bytes) {
  constexpr std::size_t kSlowBytesPerMicrosecond = 12;
  static const bool is_slow = opened == 1 && is_planted("slow-gpu-1");
  return std::chrono::microseconds(is_slow ? bytes / kSlowBytesPerMicrosecond : 0);
}

bool standin::has_dead_path() { return opened == 1 && is_planted("dead-gpu-1"); }

void standin::load_kernels() {
  if (is_planted("slow-kernels")) hang();
}

extern "C" {

int cuInit(unsigned /*flags*/) {
  if (standin::is_planted("gpu-hangs")) standin::hang();
  return standin::is_planted("no-gpu") ? kNoDevice : 0;
}
int cuDeviceGetCount(int* count) {
  const std::string gpus = variable("SLURM_STEP_GPUS");
  *count = gpus.empty() ? 0 : 1 + static_cast<int>(std::count(gpus.begin(), gpus.end(), ','));
  return 0;
}
int cuDeviceGet(int* device, int number) {
  *device = number;
  return 0;
}
int cuDeviceGetPCIBusId(char* text, int size, int device) {
  return std::snprintf(text, size, "0000:F%d:00.0", device) < size ? 0 : 1;
}
int cuDevicePrimaryCtxRetain(void** context, int device) {
  opened = device;
  note("opens " + std::to_string(device));
  *context = &has_context;
  return 0;
}
int cuCtxSetCurrent(void* context) {
  has_context = context == &has_context;
  return 0;
}
int cuDevicePrimaryCtxRelease_v2(int /*device*/) {
  if (standin::is_planted("slow-close")) ::sleep(3);
  note("closes with " + std::to_string(blocks_held) + " blocks");
  return 0;
}
int cuStreamCreate(standin::Stream** stream, unsigned /*flags*/) {
  *stream = new standin::Stream;
  return has_context ? 0 : kNoContext;
}
int cuStreamDestroy_v2(standin::Stream* stream) {
  delete stream;
  return 0;
}
int cuStreamQuery(standin::Stream* stream) {
  while (!stream->empty() && stream->front()()) stream->pop_front();
  return stream->empty() ? 0 : kNotReady;
}
int cuMemAlloc_v2(char** memory, std::size_t bytes) {
  *memory = standin::other_view(std::malloc(bytes));
  ++blocks_held;
  return 0;
}
int cuMemFree_v2(char* memory) {
  std::free(standin::other_view(memory));
  --blocks_held;
  return 0;
}
int cuMemcpyHtoD_v2(char* device, const void* host, std::size_t bytes) {
  std::memcpy(standin::other_view(device), host, bytes);
  return 0;
}
int cuMemcpyDtoH_v2(void* host, const char* device, std::size_t bytes) {
  std::memcpy(host, standin::other_view(device), bytes);
  return 0;
}

int hipSetDevice(int number) {
  note("opens " + std::to_string(number) + " by HIP");
  has_context = true;
  return 0;
}
[[gnu::alias("cuInit")]] int hipInit(unsigned);
[[gnu::alias("cuDeviceGetCount")]] int hipGetDeviceCount(int*);
[[gnu::alias("cuDeviceGetPCIBusId")]] int hipDeviceGetPCIBusId(char*, int, int);
[[gnu::alias("cuStreamCreate")]] int hipStreamCreateWithFlags(standin::Stream**, unsigned);
[[gnu::alias("cuStreamDestroy_v2")]] int hipStreamDestroy(standin::Stream*);
[[gnu::alias("cuStreamQuery")]] int hipStreamQuery(standin::Stream*);
[[gnu::alias("cuMemAlloc_v2")]] int hipMalloc(char**, std::size_t);
[[gnu::alias("cuMemFree_v2")]] int hipFree(char*);
[[gnu::alias("cuMemcpyHtoD_v2")]] int hipMemcpyHtoD(char*, const void*, std::size_t);
[[gnu::alias("cuMemcpyDtoH_v2")]] int hipMemcpyDtoH(void*, const char*, std::size_t);

}  // extern "C"

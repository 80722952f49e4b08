#include "collect/system.hpp"

#include <sys/statvfs.h>

#include "collect/sysfs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// The value on the first line that has `key`, then `separator`.
std::string keyed_value(std::string_view text, std::string_view key, char separator) {
  for (const std::string_view line : split_lines(text)) {
    const std::size_t at = line.find(separator);
    if (at != std::string_view::npos && trim(line.substr(0, at)) == key) {
      return std::string(trim(line.substr(at + 1)));
    }
  }
  return "";
}

std::string read_cpu_model(const Path& root) {
  // The kernel writes this file CPU by CPU as it is read, and the first is enough.
  const std::string first_cpu = read_start(root / "proc/cpuinfo", 1024);
  for (const char* key : {"model name", "cpu"}) {
    std::string model = keyed_value(first_cpu, key, ':');
    if (!model.empty()) return model;
  }
  const std::string part = keyed_value(first_cpu, "CPU part", ':');
  if (part.empty()) return "";
  return "Arm implementer " + keyed_value(first_cpu, "CPU implementer", ':') + " part " + part;
}

std::string read_os_name(const Path& root) {
  const std::string release = read_attribute(root / "etc/os-release");
  return join(split(keyed_value(release, "PRETTY_NAME", '='), "\"'"), "");
}

std::vector<std::string> read_kernel_modules(const Path& root) {
  std::vector<std::string> loaded;
  for (const char* name : {"amdgpu", "efa_nv_peermem", "gdrdrv", "ib_ipoib", "ib_uverbs", "knem",
                           "nv_peer_mem", "nvidia", "nvidia_peermem", "rdma_ucm", "xpmem"}) {
    if (path_exists(root / "sys/module" / name)) loaded.emplace_back(name);
  }
  return loaded;
}

}  // namespace

SystemFacts read_system(const Path& root) {
  SystemFacts system;
  system.hostname = read_attribute(root / "proc/sys/kernel/hostname");
  system.kernel = read_attribute(root / "proc/sys/kernel/osrelease");
  system.os = read_os_name(root);
  system.cpu_model = read_cpu_model(root);
  system.online_cpus = read_attribute(root / "sys/devices/system/cpu/online");
  system.ptrace_scope = read_integer(root / "proc/sys/kernel/yama/ptrace_scope");
  system.kernel_modules = read_kernel_modules(root);
  return system;
}

SharedMemory read_shared_memory(const Path& root) {
  const Path folder = root / "dev/shm";
  SharedMemory memory;
  memory.writable = ::access(folder.c_str(), W_OK | X_OK) == 0;
  struct statvfs space {};
  if (::statvfs(folder.c_str(), &space) == 0) {
    memory.size_bytes = space.f_blocks * space.f_frsize;
    memory.free_bytes = space.f_bavail * space.f_frsize;
  }
  return memory;
}

std::vector<std::string> read_numa_layout(const Path& root) {
  const Path nodes = root / "sys/devices/system/node";
  std::vector<std::string> layout;
  for (const std::string& name : list_folder(nodes)) {
    if (starts_with(name, "node")) layout.push_back(read_attribute(nodes / name / "cpulist"));
  }
  return layout;
}

}  // namespace fabric_diag

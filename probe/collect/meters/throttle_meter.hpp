// What holds a node's CPUs back: a cgroup's quota, heat, or a low clock.
#pragma once

#include <sys/types.h>

#include <map>

#include "model/node_sample.hpp"
#include "support/files.hpp"

namespace fabric_diag {

class ThrottleMeter {
 public:
  explicit ThrottleMeter(Path root) : root_(std::move(root)) {}

  // Both add to the sample what has happened in the `seconds` since their last call.
  void read_cgroups(pid_t pid, double seconds, CpuSample& sample);
  // A few CPUs do, since a package is throttled as a whole. The clock is the first one's.
  void read_heat(const std::vector<int>& cpus, double seconds, CpuSample& sample);

 private:
  // Of a counter that was also read in the last sample.
  std::uint64_t rise_of(const Path& counter, std::uint64_t value, double seconds);

  struct Reading {
    std::uint64_t value;
    double at;
  };
  Path root_;
  std::map<Path, Reading> last_;
};

}  // namespace fabric_diag

// Where a busy process spends its time. Over RDMA and shared memory a rank that waits in MPI never
// enters the kernel, so only the place of its instructions tells it from one that computes.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "model/inspection.hpp"

namespace fabric_diag {

// Has the kernel note, on a timer, where the main thread and those that are running now are. None
// is stopped. It takes no samples where kernel.perf_event_paranoid is above 2.
class CodeSampler {
 public:
  CodeSampler(pid_t pid, double window_seconds);
  bool is_refused() const { return buffers_.empty(); }
  // Adds the threads that have begun to run since, as far as there is room.
  void follow_running_threads();
  // Those since the last call, which should be a window ago.
  CodeSamples take();
  // The time outside the kernel that they stand for. Empty if there may have been no room for all.
  std::optional<double> user_seconds_in(const CodeSamples& samples) const;

 private:
  enum class Code : std::uint8_t { Own, Mpi, Shared, IdleThreads };
  struct Mapping {
    std::uint64_t begin;
    std::uint64_t end;
    Code code;
  };

  void read_mappings();
  const Mapping* mapping_of(std::uint64_t address) const;

  pid_t pid_;
  double window_seconds_;
  std::map<pid_t, std::shared_ptr<void>> buffers_;  // by thread
  std::vector<Mapping> mappings_;
};

}  // namespace fabric_diag

// What the kernel says of another process of this user. Reading it does not disturb the process.
#pragma once

#include <sys/types.h>

#include <set>

#include "model/inspection.hpp"
#include "model/snapshot.hpp"

namespace fabric_diag {

double cpu_seconds_of(pid_t pid);

// From /proc/PID/stat. Counts are since its start.
struct Vitals {
  std::string name;
  char state = 'X';
  int threads = 0;
  int cpu = 0;             // on which it last ran
  double own_seconds = 0;  // on a CPU, by ticks
  double kernel_seconds = 0;
  double childrens_seconds = 0;
  double started_seconds = 0;  // after the boot
  std::uint64_t minor_faults = 0;
  std::uint64_t major_faults = 0;
};
Vitals vitals_of(pid_t pid);
RankState state_in(const Vitals& vitals);

// What the scheduler has counted for a thread.
struct Turns {
  double cpu_seconds = 0;
  double delay_seconds = 0;  // in which it could have run
  std::uint64_t count = 0;
};
Turns turns_of(pid_t thread);
std::vector<pid_t> threads_of(pid_t pid);

// Read and written, whether of files or sockets.
std::uint64_t io_bytes_of(pid_t pid);
bool is_swapped_out(pid_t pid);

RankState state_of(pid_t pid);
// Those that have a CPU, or want one.
std::vector<pid_t> runnable_threads(pid_t pid);
bool is_runnable(pid_t pid);
// It is stopped, or has been sent SIGSTOP and has yet to act on it.
bool is_stopping(pid_t pid);
std::string kernel_wait_of(pid_t pid);

// Since they started, with the children that they have waited for.
RankUsage usage_of(const std::vector<pid_t>& pids);
RankUsage usage_between(const RankUsage& earlier, const RankUsage& later);

// Those of all its threads, since OpenMP may bind each to one.
std::string allowed_cpus_of(pid_t pid);
Limits limits_of(pid_t pid);

struct OpenFiles {
  std::set<std::uint64_t> sockets;  // inodes
  bool rdma = false;
  bool gpu = false;
};
OpenFiles open_files_of(pid_t pid);
// From what a link in /proc/PID/fd points to.
std::optional<std::uint64_t> socket_inode(std::string_view target);

}  // namespace fabric_diag

// What `inspect`, or `watch` at a standstill, saw of a running step, over one short window.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/container.hpp"
#include "model/devices.hpp"
#include "model/waits.hpp"

namespace fabric_diag {

// What a device carries on a node whose job is silent.
inline constexpr double kChatterBytesPerSecond = 8 << 10;

// A state other than Live held from the window's start to its end.
enum class RankState { Live, Uninterruptible, Stopped, Traced, Ended };
FD_NAMES(RankState, "live", "uninterruptible", "stopped", "traced", "ended")

// What all the processes and threads of one task used during the window.
struct RankUsage {
  double cpu_seconds = 0;
  double kernel_seconds = 0;
  double runnable_share = 0;  // of the looks at it; it may have wanted a CPU and not had one
  std::uint64_t sleeps = 0;
  std::uint64_t preemptions = 0;  // sched_yield counts
  std::uint64_t page_faults = 0;
  std::uint64_t io_bytes = 0;
  FD_FIELDS(cpu_seconds, kernel_seconds, runnable_share, sleeps, preemptions, page_faults, io_bytes)
};

// Where the threads that had a CPU were found, by sampling. The rest were in the C library.
struct CodeSamples {
  int all = 0;  // 0: the kernel allows none, or none ran
  int in_mpi = 0;
  int in_own_code = 0;
  // Where several threads ran at once: the share of the time for which the busiest computed.
  std::optional<float> longest_work = {};
  FD_FIELDS(all, in_mpi, in_own_code, longest_work)
};

struct RankStack {
  std::string call;  // "MPI_Allreduce", "read", "its own code"; "" when there is no stack
  bool in_mpi = false;
  std::string call_path;  // the application's own functions, so never public
  std::string problem;    // why there is no stack
  FD_FIELDS(call, in_mpi, call_path, problem)
};

struct WatchedRank {
  std::string step;  // Slurm's id, "batch", or "mpirun" for the ranks of an MPI's own launcher
  int rank = 0;
  int world_size = 0;  // 0: unknown
  int pid = 0;
  bool has_mpi = false;
  bool holds_rdma = false;  // it has such a device open
  bool holds_gpu = false;
  RankState state = RankState::Live;
  std::string kernel_wait;  // the kernel function that it sleeps in
  RankUsage usage;
  std::vector<StuckConnection> connections;
  RankStack stack;
  Wait wait = {};
  CodeSamples samples = {};
  int alike = 0;  // further ranks of its node that poll as it does, and are not listed
  FD_FIELDS(step, rank, world_size, pid, has_mpi, holds_rdma, holds_gpu, state, kernel_wait, usage,
            connections, stack, wait, samples, alike)
};

// The payload of the ranks' own TCP connections from one local address.
struct SocketTraffic {
  std::string address;
  std::string busiest_peer;
  std::uint64_t bytes = 0;
  FD_FIELDS(address, busiest_peer, bytes)
};

struct LoadedLibrary {
  std::string path;
  FD_FIELDS(path)
};

struct NodeWatch {
  std::string host;
  std::string program;
  std::vector<WatchedRank> ranks;
  std::vector<LoadedLibrary> libraries;  // of MPI and the layers under it, in any of the ranks
  std::vector<SocketTraffic> sockets;
  std::string sockets_problem;  // why connections could not be read
  CounterSample before;
  CounterSample after;
  std::optional<Container> container = {};
  std::optional<bool> shared_memory_changed = {};  // that of the ranks; empty if it cannot be read
  FD_FIELDS(host, program, ranks, libraries, sockets, sockets_problem, before, after, container,
            shared_memory_changed)
};

struct Inspection {
  std::string step;
  std::vector<std::string> other_steps;  // running too, and not looked at
  bool one_component = false;            // of a heterogeneous job
  double window_seconds = 0;
  bool stacks_wanted = false;
  std::string problem;  // why it is not whole
  std::vector<NodeWatch> nodes;
  std::vector<Reach> reach = {};  // tried only when connections were stuck
  double still_seconds = 0;       // for which `watch` had seen no progress before it looked
  FD_FIELDS(step, other_steps, one_component, window_seconds, stacks_wanted, problem, nodes, reach,
            still_seconds)
};

enum class ActivityKind { Unclear, Computing, Communicating, Idle, Stuck };
FD_NAMES(ActivityKind, "unclear", "computing", "communicating", "idle", "stuck")

// Ranks that do the same.
struct RankGroup {
  std::string doing;  // "in MPI_Allreduce", "asleep"
  std::vector<int> ranks;
  std::vector<std::string> nodes;
  std::string text;  // "63 ranks in MPI_Allreduce", "rank 12 on cn4 in read"
  FD_FIELDS(doing, ranks, nodes, text)
};

// What the rules make of an inspection.
struct Activity {
  ActivityKind kind = ActivityKind::Unclear;
  std::string reason;
  std::vector<RankGroup> groups;  // the largest first
  FD_FIELDS(kind, reason, groups)
};

}  // namespace fabric_diag

// What a node tells of one interval of a running step. Shares are of the interval's length.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/inspection.hpp"

namespace fabric_diag {

// What a rank does while it neither has nor wants a CPU.
enum class Rest { Timer, Peer, File, Swap, Stopped };
FD_NAMES(Rest, "timer", "peer", "file", "swap", "stopped")

struct RankPace {
  int rank = 0;
  float working = 0;  // on a CPU, outside MPI
  float polling = 0;  // on a CPU, inside it
  float delayed = 0;  // wanting a CPU
  Rest rest = Rest::Timer;
  FD_FIELDS(rank, working, polling, delayed, rest)

  float on_cpu() const { return working + polling; }
  float resting() const { return 1 - on_cpu() - delayed; }
};

enum class Owner { Job, User, OtherUser, System };
FD_NAMES(Owner, "job", "user", "other-user", "system")

// A process that is no rank, and runs on a rank's CPUs.
struct Intruder {
  int pid = 0;
  Owner owner = Owner::System;
  std::string name;  // never public
  float cpus = 0;
  bool is_native = false;  // it has the node's own network, and not a container's
  FD_FIELDS(pid, owner, name, cpus, is_native)
};

// What kept the most delayed rank off its CPUs, and how fast the node's CPUs ran.
struct CpuSample {
  int rank = 0;
  float delayed = 0;
  float throttled = 0;  // by a cgroup
  std::vector<Intruder> intruders;
  bool was_hot = false;
  float slowed_by_heat = 0;  // only newer kernels count the time
  float megahertz = 0;       // 0: unknown
  float top_megahertz = 0;   // of its model
  FD_FIELDS(rank, delayed, throttled, intruders, was_hot, slowed_by_heat, megahertz, top_megahertz)
};

// The ranks' TCP connections to one address, if they had to send anything again.
struct PeerLoss {
  std::string address;
  std::uint32_t resent = 0;  // packets, less those that had arrived after all
  std::uint32_t sent = 0;
  bool is_unanswered = false;
  FD_FIELDS(address, resent, sent, is_unanswered)
};

// The interface that carried the most of the ranks' TCP traffic. Rates are in bytes a second.
struct SendQueue {
  std::string device;
  std::string busiest_peer;
  int looks = 0;
  float filled = 0;  // of those
  float sent = 0;
  float usual_sent = 0;  // by the ranks, since they started
  float nominal = 0;
  FD_FIELDS(device, busiest_peer, looks, filled, sent, usual_sent, nominal)
};

// A port or interface that is not as it was when the step began.
struct DeviceChange {
  std::string device;
  bool is_down = false;
  std::uint64_t drops = 0;  // times that it lost its link
  double rate_Gbps = 0;
  double first_rate_Gbps = 0;
  Counters errors;  // by how much each rose
  FD_FIELDS(device, is_down, drops, rate_Gbps, first_rate_Gbps, errors)
};

struct LinkSample {
  float tcp_sent = 0;  // bytes a second, on the ranks' own connections
  float tcp_received = 0;
  bool is_guessed = false;  // the kernel lists no connections, so those are the whole node's
  float rdma = 0;           // both ways, by whomever, if a rank has such a device open
  float all_devices = 0;
  std::uint32_t timeouts = 0;  // of any TCP connection
  SendQueue queue;
  std::vector<PeerLoss> losses;
  std::vector<DeviceChange> changes;
  FD_FIELDS(tcp_sent, tcp_received, is_guessed, rdma, all_devices, timeouts, queue, losses, changes)
};

struct RankReading {
  WatchedRank seen;
  double delay_seconds = 0;
  std::uint64_t turns = 0;  // on a CPU
  Rest rest = Rest::Timer;
};

// All that was read on the node. A NodeSample is its summary.
struct NodeReading {
  double seconds = 0;
  std::vector<RankReading> ranks;
  CpuSample cpus;
  LinkSample links;
  double disk_bytes = 0;  // the node's, while a rank is blocked in the kernel
};

struct NodeSample {
  double seconds = 0;
  int ranks = 0;
  bool has_mpi = false;
  bool is_blind = false;    // a rank that spins in MPI would look like one that computes
  bool progressed = false;  // by what is surely the ranks' own doing, which RDMA traffic is not
  float working = 0;        // the ranks' mean
  RankPace typical;
  RankPace busiest;
  int busiest_for = 0;  // samples in a row in which that rank was among the busiest
  CpuSample cpus;
  LinkSample links;
  FD_FIELDS(seconds, ranks, has_mpi, is_blind, progressed, working, typical, busiest, busiest_for,
            cpus, links)
};

// The same interval on every node of the step. A node that sent nothing has no sample.
struct SampleRound {
  double began = 0;  // seconds into the step
  double ended = 0;
  std::vector<std::optional<NodeSample>> nodes;
};

// The few samples that `inspect` takes on a node.
struct SampleSeries {
  std::vector<std::string> addresses;
  std::vector<NodeSample> samples;
  FD_FIELDS(addresses, samples)
};

}  // namespace fabric_diag

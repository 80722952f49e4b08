// What `tests=collectives` and `tests=load` saw.
#pragma once

#include <string>
#include <vector>

#include "model/fields.hpp"
#include "model/variables.hpp"

namespace fabric_diag {

enum class TeamStatus { Untested, Timed, Hangs, Fails, WrongResult };
FD_NAMES(TeamStatus, "untested", "timed", "hangs", "fails", "wrong-result")

enum class CollectiveCall { Barrier, Allreduce, Alltoall };
FD_NAMES(CollectiveCall, "MPI_Barrier", "MPI_Allreduce", "MPI_Alltoall")

// "MPI_Allreduce of 128 KiB"
inline std::string collective_text(CollectiveCall call, int bytes) {
  const int shift = bytes >= 1 << 20 ? 20 : bytes >= 1 << 10 ? 10 : 0;
  const char* const unit = shift == 20 ? " MiB" : shift == 10 ? " KiB" : " bytes";
  return std::string(name_of(call)) +
         (bytes == 0 ? "" : " of " + std::to_string(bytes >> shift) + unit);
}

// What comes before a collective can be timed, in that order.
enum class TeamStage { Communicator, PlainMessages, Call };
FD_NAMES(TeamStage, "communicator", "plain messages", "call")

struct CollectiveTiming {
  CollectiveCall call = CollectiveCall::Barrier;
  int bytes = 0;  // of an alltoall, for each peer
  TeamStatus status = TeamStatus::Untested;
  float call_us = 0;
  // What the pairs predict: the time of the simplest good algorithm's messages, sent one by one.
  float plain_us = 0;
  TeamStage failed_in = TeamStage::Call;
  FD_FIELDS(call, bytes, status, call_us, plain_us, failed_in)

  bool has_failed() const { return status > TeamStatus::Timed; }
  double slowdown() const { return status == TeamStatus::Timed ? call_us / plain_us : 0; }
};

// A node with which a collective was slow again and again, and more than its pairs account for.
struct SlowMember {
  std::string host;
  CollectiveCall call = CollectiveCall::Barrier;
  int bytes = 0;
  float in_pair_us = 0;  // with one other node
  float other_pair_us = 0;
  float all_nodes_us = 0;
  FD_FIELDS(host, call, bytes, in_pair_us, other_pair_us, all_nodes_us)
};

struct CollectiveTests {
  int ranks = 0;
  std::vector<CollectiveTiming> timings;
  std::vector<SlowMember> slow_members;
  bool ran_out_of_time = false;
  // After a bad timing: the same in a new launch with these settings; "" stands for unset.
  Variables defaults;
  std::vector<CollectiveTiming> timings_by_default;
  FD_FIELDS(ranks, timings, slow_members, ran_out_of_time, defaults, timings_by_default)
};

struct WorkRate {
  float pieces_per_second = 0;  // of arithmetic
  float memory_MBps = 0;
  int lost_percent = 0;  // of the time, to other processes, a quota or a hypervisor
  FD_FIELDS(pieces_per_second, memory_MBps, lost_percent)
};

// A node that was slow at the same work again and again, in turns with a sound one of its kind.
struct SlowWorker {
  std::string host;
  WorkRate own;
  WorkRate usual;
  FD_FIELDS(host, own, usual)
};

// A core's turbo clock can be half as high again as that of a busy node.
inline constexpr double kSlowArithmeticShare = 0.6;
// Other jobs on the node share its memory.
inline constexpr double kSlowMemoryShare = 0.4;

// Zero means not measured.
struct LoadTest {
  TeamStatus status = TeamStatus::Untested;
  float bisection_MBps = 0;  // from one half of the nodes to the other, all at once
  float share_of_idle = 0;   // of what as many pairs would reach, each alone
  // The 99th percentile of latency.
  float quiet_us = 0;
  float all_to_all_us = 0;
  float incast_us = 0;
  bool lacked_cpus = false;  // so the figures are not the fabric's
  FD_FIELDS(status, bisection_MBps, share_of_idle, quiet_us, all_to_all_us, incast_us, lacked_cpus)
};

}  // namespace fabric_diag

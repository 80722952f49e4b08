// The lines that pass between the controller and a rank. They travel over Slurm's I/O channel,
// never over MPI, so a broken fabric cannot hide what was seen.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "experiments.hpp"
#include "schedule.hpp"
#include "words.hpp"

namespace fabric_diag {

// The first word of a line.
namespace verb {
inline constexpr const char* kMeasure = "measure";  // to ranks: an Order
// World ranks follow. From then on, orders and replies name a rank by its place among them.
inline constexpr const char* kRenumber = "renumber";
// Names of MPI calls, with commas between them, and a file for MPI-IO. A rank answers each call
// with one of the next two, and stops at the first that fails.
inline constexpr const char* kTry = "try";
inline constexpr const char* kCallWorked = "worked";
inline constexpr const char* kCallFailed = "failed";  // MPI's words follow
inline constexpr const char* kFinish = "finish";
inline constexpr const char* kStarting = "starting";  // from a rank: about to call MPI_Init
inline constexpr const char* kGreeting = "greeting";  // world rank, size, checks, CPUs
inline constexpr const char* kLibrary = "library";    // the path of the MPI library
inline constexpr const char* kVersion = "version";
inline constexpr const char* kReply = "reply";
inline constexpr const char* kStack = "stack";  // frames follow, one a line
inline constexpr const char* kStackEnd = "stack-end";
// Those of NCCL's ranks, which have no launcher to bring them together.
inline constexpr const char* kOpeningGpu = "opening-gpu";  // from a rank: its libraries are loaded
inline constexpr const char* kUnfit = "unfit";             // why it cannot take part follows
inline constexpr const char* kReady = "ready";             // its GPU is open
inline constexpr const char* kId = "id";      // the communicator's, from the first rank
inline constexpr const char* kJoin = "join";  // to ranks: their number, and that id
// To ranks with a number of bytes, and back with a Reading.
inline constexpr const char* kAllreduce = "allreduce";
}  // namespace verb

// If it is set, the rank asks for MPI_THREAD_MULTIPLE.
inline constexpr const char* kThreadsVariable = "FABRIC_DIAG_THREADS";
// The number of the GPU in whose memory the rank keeps its streams. The agent replaces any value.
inline constexpr const char* kGpuVariable = "FABRIC_DIAG_GPU";
// Ports for it to take the nearest of, each followed by its PCI address.
inline constexpr const char* kAdaptersVariable = "FABRIC_DIAG_ADAPTERS";
// In place of MPI's words: the call could not be tried here, which is no fault.
inline constexpr const char* kCallSkipped = "skipped";

// In an order of several turns a rank waits only this long for its peer, and then goes on to the
// next. So one that is cut off or frozen costs the others nothing but their match with it.
inline constexpr double kLateRankSeconds = 0.15;

// One experiment for all matches of a schedule. The ranks keep its time among themselves, and each
// replies once, whether it had a match or not.
struct Order {
  Experiment experiment;
  double patience_seconds = 0;  // how long a rank waits for any one message
  Schedule schedule;
  // With several turns, no match begins after this.
  double last_start_seconds = 0;
  int sequence = 0;  // its turns are numbered from here

  auto fields() {
    return std::tie(sequence, experiment, patience_seconds, last_start_seconds, schedule);
  }

  void allow_for_turns(double turn_seconds) {
    if (schedule.turns() > 1)
      last_start_seconds = 2 * (schedule.turns() * turn_seconds + kLateRankSeconds);
  }

  // All times count from when a rank has the order. A match begins no sooner than this.
  double start_of(const Match& match) const {
    return schedule.wave_of(match) * duration_of(experiment);
  }
  // A rank gives a match up by then, however many answers have come just in time.
  double longest_match_seconds() const {
    return duration_of(experiment) + 2 * patience_seconds + 0.5;
  }
  double longest_seconds() const {
    return std::max(last_start_seconds, schedule.waves * duration_of(experiment)) +
           longest_match_seconds();
  }
};

enum class Progress {
  Complete,
  SmallMessages,
  NoContact,
  Missed,  // a rank did not come within the other's grace, which proves nothing
};

struct LongWaits {
  int count = 0;
  double seconds = 0;
  double longest_seconds = 0;
  double absent_seconds = 0;  // in which the rank did not look; they are not among the waits

  auto fields() { return std::tie(absent_seconds, count, seconds, longest_seconds); }
};

// What a rank saw of one match. Zeros at the end are not sent, so the fields that are zero unless
// something stands out come last.
struct Reading {
  int started_ms = 0;
  std::uint32_t received_KiB = 0;
  double bandwidth_MBps = 0;  // of what this rank received
  double latency_us = 0;      // of the round trips that this rank began
  // How much of each phase it was kept off its CPU.
  int stream_preempted_percent = 0;
  int pings_preempted_percent = 0;
  std::uint32_t burst_KiB = 0;
  LongWaits waits;
  std::uint32_t resends = 0;  // TCP segments
  Progress progress = Progress::Complete;
  bool corrupt = false;
  // How much of the stream it used or wanted a CPU; 0 on a fast link, where it always does.
  int stream_busy_percent = 0;
  int flood_ms = 0;  // from its first message to its last

  auto fields() {
    return std::tie(started_ms, received_KiB, bandwidth_MBps, latency_us, stream_preempted_percent,
                    pings_preempted_percent, burst_KiB, waits, resends, progress, corrupt,
                    stream_busy_percent, flood_ms);
  }
  double received_bytes() const { return 1024.0 * received_KiB; }
};

struct Reply {
  int sequence = 0;
  // The rank is still inside an MPI call of its last match, and can take no more orders.
  bool trapped = false;
  std::vector<Reading> readings;  // of its matches, as far as it got

  auto fields() { return std::tie(sequence, trapped, readings); }
};

}  // namespace fabric_diag

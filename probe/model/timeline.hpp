// What watching a step has left. Its size does not grow with the step's length. Times are seconds
// since `began`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/node_sample.hpp"

namespace fabric_diag {

enum class EpisodeKind {
  PortDown,
  RateFell,
  Errors,
  LinkDropped,
  Losses,
  Queueing,
  Bottleneck,  // it queues alone, and has never been seen to send faster
  Straggler,
  Standstill,
  Silence,
};
FD_NAMES(EpisodeKind, "port-down", "rate-fell", "errors", "link-dropped", "losses", "queueing",
         "bottleneck", "straggler", "standstill", "silence")

// Why the others wait for a rank.
enum class Hindrance {
  Intruder,
  Cgroup,
  Heat,
  SlowClock,
  Swap,
  Starved,  // of CPU time, by nothing that can be seen
  Io,
  MoreWork,
  Alone,  // it works and no message passes: a serial phase, or an endless loop
};
FD_NAMES(Hindrance, "other-process", "cgroup", "heat", "slow-clock", "swap", "no-cpu", "io",
         "more-work", "works-alone")

struct StragglerFacts {
  Hindrance hindrance = Hindrance::MoreWork;
  RankPace own;
  RankPace others;
  CpuSample cpus;
  float others_megahertz = 0;
  FD_FIELDS(hindrance, own, others, cpus, others_megahertz)
};

// Rates are in bytes a second.
struct FlowFacts {
  float filled = 0;  // the share of the time that traffic queued
  float rate = 0;
  float best_rate = 0;
  float job_rate = 0;
  float best_job_rate = 0;
  std::uint64_t resent = 0;
  std::uint64_t sent = 0;
  std::uint64_t peers = 0;
  bool is_unanswered = false;
  FD_FIELDS(filled, rate, best_rate, job_rate, best_job_rate, resent, sent, peers, is_unanswered)
};

// One kind of trouble in one place, however often it came back.
struct Episode {
  EpisodeKind kind = EpisodeKind::Standstill;
  std::vector<std::string> nodes;  // of a standstill: those where ranks have gone
  double began = 0;
  double last_seen = 0;
  double seconds = 0;  // that it lasted, in all
  bool is_over = false;
  DeviceChange change = {};
  FlowFacts flow = {};
  StragglerFacts straggler = {};
  FD_FIELDS(kind, nodes, began, last_seen, seconds, is_over, change, flow, straggler)
};

enum class Exit {
  Status,
  Signal,
  Unseen,    // mpirun knows how
  Vanished,  // with our own process on that node
};
FD_NAMES(Exit, "status", "signal", "unseen", "vanished")

// The first rank on a node that did not simply succeed.
struct Departure {
  std::string host;
  double seconds = 0;
  int rank = 0;
  Exit exit = Exit::Vanished;
  int code = 0;
  bool was_told_to_end = false;
  FD_FIELDS(host, seconds, rank, exit, code, was_told_to_end)
};

enum class StepOutcome { Running, Completed, Failed, Terminated, Unknown };
FD_NAMES(StepOutcome, "running", "completed", "failed", "terminated", "unknown")

struct Ending {
  StepOutcome outcome = StepOutcome::Running;
  std::optional<Departure> first;
  std::optional<double> lead_seconds;  // before the next node
  bool stands_out = false;
  // If the job had come to rest before its end: for how long, and the nodes that did not wait.
  double still_seconds = 0;
  std::vector<std::string> nodes;
  FD_FIELDS(outcome, first, lead_seconds, stands_out, still_seconds, nodes)
};

// Nodes against time. model/chart_cell.hpp reads and writes the rows.
struct Chart {
  double began = 0;
  double column_seconds = 0;
  std::vector<std::string> cells;  // a row for each node
  FD_FIELDS(began, column_seconds, cells)
};

struct Timeline {
  std::int64_t began = 0;  // Unix time
  double seconds = 0;
  double interval_seconds = 0;
  std::vector<std::string> nodes;
  std::vector<std::string> failed_nodes;  // which were not watched, or not to the end
  std::string problem;                    // why none was
  bool is_blind = false;                  // as in NodeSample
  Chart whole;
  Chart recent;
  std::vector<Episode> episodes;
  std::uint64_t episodes_left_out = 0;
  Ending ending;
  FD_FIELDS(began, seconds, interval_seconds, nodes, failed_nodes, problem, is_blind, whole, recent,
            episodes, episodes_left_out, ending)
};

// How a node's watcher finds the step's. Only the job's owner can read it.
struct WatchContact {
  std::string host;
  int port = 0;
  std::string password;
  double interval_seconds = 0;
  double stall_seconds = 0;
  std::string step;  // as RunningTask names it
  bool is_outside_steps = false;
  std::vector<std::string> job_ids;  // that its ranks may carry
  FD_FIELDS(host, port, password, interval_seconds, stall_seconds, step, is_outside_steps, job_ids)
};

}  // namespace fabric_diag

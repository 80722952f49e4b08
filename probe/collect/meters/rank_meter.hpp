// Reads one task again and again, cheaply enough for a node full of them.
#pragma once

#include "collect/running/samples.hpp"
#include "collect/running/tasks.hpp"
#include "collect/running/usage.hpp"
#include "model/node_sample.hpp"

namespace fabric_diag {

class RankMeter {
 public:
  RankMeter(const RunningTask& task, double interval_seconds);

  // Since the last call, `seconds` ago.
  RankReading read(double seconds);

  // A process has ended, or may have started another, so the task should be looked for again.
  bool is_stale() const { return is_stale_; }
  const Vitals& vitals() const { return members_.front().vitals; }
  // The one that has waited longest for a CPU.
  pid_t delayed_thread() const { return delayed_thread_; }

 private:
  struct Member {
    pid_t pid = 0;
    double cpu_seconds = 0;
    Vitals vitals;
    std::uint64_t io_bytes = 0;
  };

  // Returns its major faults.
  std::uint64_t add_usage(Member& member, RankUsage& usage);
  void add_turns(RankReading& reading, double seconds);
  Rest rest_of(std::uint64_t major_faults, double seconds) const;

  WatchedRank identity_;
  std::vector<Member> members_;   // the rank's own process first
  std::map<pid_t, Turns> turns_;  // by thread
  pid_t delayed_thread_;
  Rest rest_ = Rest::Timer;
  bool has_been_read_ = false;
  bool is_stale_ = false;
  CodeSampler sampler_;
};

}  // namespace fabric_diag

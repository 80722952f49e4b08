// Finds the processes that take a rank's CPUs. It reads every process, so it is asked only while a
// rank is short of CPU time.
#pragma once

#include <map>

#include "collect/meters/thrift.hpp"
#include "collect/running/tasks.hpp"
#include "model/node_sample.hpp"

namespace fabric_diag {

class IntruderMeter {
 public:
  IntruderMeter(StepOnNode step, double interval_seconds)
      : step_(std::move(step)), thrift_(interval_seconds) {}

  // The busiest on the CPUs that this thread may use. The first call can name none.
  std::vector<Intruder> read(pid_t thread, const std::vector<RunningTask>& tasks);
  void forget();

 private:
  void scan(pid_t thread, const std::vector<RunningTask>& tasks);
  // Empty for a process that does the step's own work.
  std::optional<Owner> owner_of_stranger(pid_t pid, const std::string& name,
                                         const std::vector<RunningTask>& tasks) const;

  StepOnNode step_;
  Thrift thrift_;
  double scanned_at_ = 0;
  std::map<pid_t, double> cpu_seconds_;
  std::vector<Intruder> found_;
};

}  // namespace fabric_diag

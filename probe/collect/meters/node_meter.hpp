// Reads a step's part of one node, interval after interval, without touching it.
#pragma once

#include <random>

#include "collect/meters/intruder_meter.hpp"
#include "collect/meters/rank_meter.hpp"
#include "collect/meters/tcp_meter.hpp"
#include "collect/meters/throttle_meter.hpp"

namespace fabric_diag {

class NodeMeter {
 public:
  NodeMeter(StepOnNode step, double interval_seconds);

  std::vector<std::string> addresses() const { return devices_.addresses(); }
  const std::vector<RunningTask>& tasks() const { return tasks_; }

  // When glance() should next be called.
  Deadline next_glance() const { return next_glance_; }
  void glance();

  // Since the last call. A task is read from the call after the one that found it.
  NodeReading read();

 private:
  bool should_look_for_tasks() const;
  void look_for_tasks();
  void read_cpus(NodeReading& reading);
  void plan_glance();

  StepOnNode step_;
  double interval_seconds_;
  std::vector<RunningTask> tasks_;
  std::vector<RankMeter> meters_;  // in the same order
  std::uint64_t readings_ = 0;
  std::uint64_t task_age_ = 0;  // readings since a task was last found to have changed
  double read_at_ = monotonic_seconds();
  bool holds_rdma_ = false;
  bool has_queue_ = false;
  std::optional<std::uint64_t> disk_kilobytes_;
  Deadline next_glance_ = Deadline::in(1e9);
  std::minstd_rand random_;
  Thrift thrift_;
  DeviceMeter devices_;
  TcpMeter tcp_;
  IntruderMeter intruders_;
  ThrottleMeter throttles_;
};

}  // namespace fabric_diag

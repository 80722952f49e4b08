// One launch of the agents: its processes on this side, and the messages to and from them.
#pragma once

#include <deque>
#include <memory>

#include "step/plan.hpp"
#include "step/wire.hpp"

namespace fabric_diag {

class Session {
 public:
  explicit Session(const LaunchCommands& commands);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // To every agent. Never blocks: what the pipe cannot take goes out during next().
  void send(const std::string& line);

  // Empty at the deadline, on an interruption, and once the launch has ended.
  std::optional<Message> next(Deadline deadline);
  bool ended() const { return ended_ && received_.empty(); }

  // The agents end their ranks and exit when their input closes. Any that do not are killed.
  void close(Deadline deadline);

  // What srun or mpirun printed.
  const std::string& launcher_output() const { return launcher_output_; }

 private:
  void flush();
  void pump(Deadline deadline);
  void look_for_signal();
  void settle_termination();

  std::size_t tasks_;
  std::unique_ptr<Child> step_;
  std::unique_ptr<Child> launcher_;
  Descriptor input_;
  Descriptor output_;
  Descriptor errors_;
  std::string unsent_;
  std::string unread_;
  std::string launcher_output_;
  WireReader reader_;
  std::deque<Message> received_;
  double terminated_at_ = 0;  // when srun first said so of a task
  bool ended_for_failure_ = false;
  bool ended_ = false;
  bool ending_by_force_ = false;
};

}  // namespace fabric_diag

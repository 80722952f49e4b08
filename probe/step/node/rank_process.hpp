// The MPI program, as its agent sees it.
#pragma once

#include <memory>

#include "step/node/agent.hpp"

namespace fabric_diag {

struct TaskPlace {
  int in_step = 0;
  int on_node = 0;
};

// Binds this process, and so the rank, near its adapter. False if the job has too few CPUs there.
bool bind_for_rank(const NodeSnapshot& node, const Variables& environment, TaskPlace place);

// Throws if there is no program.
Command rank_command(const AgentOptions& options, const NodeSnapshot& node, Variables environment,
                     TaskPlace place);

class RankProcess {
 public:
  explicit RankProcess(const Command& command);

  pid_t pid() const { return child_->pid(); }

  // To poll; -1 once closed.
  int control() const { return control_.get(); }
  int output() const { return output_.get(); }

  void instruct(const std::string& line);
  void ask_for_stack() const;

  // Whole lines only.
  std::string read_control();
  // Whole lines of the beginning of its output. Of the rest, only the end is kept.
  std::string read_output();
  std::string withheld_output();

  std::optional<ExitStatus> exit_status() { return child_->wait(Deadline::in(0)); }

 private:
  std::unique_ptr<Child> child_;
  Descriptor control_;
  Descriptor output_;
  std::string said_;
  std::string printed_;
  std::size_t forwarded_bytes_ = 0;
};

}  // namespace fabric_diag

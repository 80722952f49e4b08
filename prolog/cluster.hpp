// The cluster's nodes, through Slurm's commands. Each call has a deadline, and throws with what
// Slurm said.
#pragma once

#include <map>
#include <string>

#include "prolog/suspects.hpp"
#include "support/child.hpp"

namespace fabric_diag {

// Starts the Reason of every node that fabric-diag drains.
inline constexpr std::string_view kReasonMark = "fabric-diag:";

inline constexpr const char* kVerifyJob = "fabric-diag-verify";

struct NodeState {
  std::string state;                    // for people, as sinfo's %T: "idle", "drained", "down*"
  std::vector<std::string> flags;       // all that is so, of which %T shows one: "down", "drain"
  std::string reason;                   // "" when there is none
  std::vector<std::string> partitions;  // the default one first

  // A job would start on it at once.
  bool idle() const;
  // It takes jobs, now or once it has booted or other jobs have ended.
  bool in_service() const;
  bool in_service_but_for_drain() const;
  bool reserved() const;
  bool drained() const;
  bool drained_by_us() const;
};

using NodeStates = std::map<std::string, NodeState>;

// From sinfo's Partition, NodeList, StateLong, StateComplete and Reason, with '|' between them.
NodeStates parse_node_states(std::string_view listing);

void require_known_nodes(const NodeStates& states, const Nodes& nodes);

class Cluster {
 public:
  // With the caller's environment.
  static Cluster from_shell(const PrologConfig& config);
  // With nothing of the caller's environment but SLURM_CONF, which slurmd sets.
  static Cluster from_hook(const PrologConfig& config);

  // Without the variables that would change what the commands do.
  const Variables& environment() const { return environment_; }
  Command command(std::vector<std::string> words) const;
  std::string ask(std::vector<std::string> words) const;

  NodeStates node_states() const;
  void drain(const std::string& node, const std::string& reason) const;
  // Unlike RESUME, this cannot bring up a node that is also down.
  void undrain(const std::string& node) const;

  // Keeps all but root's jobs off the nodes. Returns the reservation's name.
  std::string reserve_for_verify(const Nodes& nodes, int minutes) const;
  void release(const std::string& reservation) const;
  bool is_being_verified(const std::string& node) const;

 private:
  Cluster(Variables environment, double seconds)
      : environment_(std::move(environment)), seconds_(seconds) {}
  Variables environment_;
  double seconds_;
};

}  // namespace fabric_diag

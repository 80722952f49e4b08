// The agents and ranks of one launch, and what they have reported.
#pragma once

#include <functional>
#include <set>

#include "step/beacons.hpp"
#include "step/reach_test.hpp"
#include "step/session.hpp"
#include "step/terminal.hpp"
#include "step/tool_requests.hpp"
#include "store/job_folder.hpp"

namespace fabric_diag {

using NodeCounters = std::map<std::string, CounterSample>;

struct Member {
  RankRecord record;
  bool arrived = false;
  bool leads_node = false;    // it replies even to orders that give it no work
  bool awaits_probe = false;  // it is sent the program once all have arrived
  bool is_far = false;        // from its adapter, perhaps
  bool has_exited = false;
  bool overdue = false;
  RankGreeting greeting;  // while it comes in
  int number = 0;         // in orders
  std::optional<Reply> reply;
  std::size_t snapshot = 0;  // its place among them, if it leads its node
  std::optional<std::vector<std::string>> stack;
  bool sending_stack = false;
  std::size_t calls_passed = 0;
  std::optional<std::string> call_error;
  std::optional<double> ready_at;  // monotonic: when a rank of NCCL's had opened its GPU
  std::optional<Reading> allreduce;

  bool is_lost() const { return has_exited || overdue; }
};

class Agents : public Ranks {
 public:
  // `folder` gets the topologies and profiles that it lacks; their tools end by `deadline`.
  Agents(const ProbePlan& plan, const LaunchMethod& method, AgentJob job, const JobFolder& folder,
         Deadline deadline, ProgressLine& progress);

  // Takes in messages until `done`, the deadline, or the end of the launch. Returns `done()`.
  bool wait_until(const std::function<bool()>& done, Deadline deadline);

  std::vector<std::optional<Reply>> exchange(Order order, Deadline deadline) override;
  bool is_lost(int rank) const override;
  bool usable() const override;
  std::vector<Outage> take_outages() override { return beacons_.take_outages(); }
  BeaconRing& beacons() { return beacons_; }
  // A rank is caught in a send to a peer that it cannot reach, so only a new step can go on.
  bool trapped() const { return trapped_; }

  // Once only. From then on a rank goes by its place in this list of all the world's ranks.
  void renumber(const std::vector<int>& world_ranks);

  // Once only, with what follows verb::kTry.
  void order_calls(const std::string& calls) { session_.send(verb::kTry + (" " + calls)); }
  bool all_passed(std::size_t calls) const {
    return calls <= ranks_past_call_.size() && ranks_past_call_[calls - 1] == members_.size();
  }
  std::size_t failed_calls() const { return failed_calls_; }

  // Once only, of NCCL's ranks.
  void order_allreduce(std::uint64_t bytes);

  NodeCounters sample_counters(Deadline deadline);
  // Asks the ranks that are still running where they are.
  void collect_stacks(Deadline deadline);
  // Fills in each record's wait with what its whole node has called lately, and in vain.
  void collect_unanswered_calls(double seconds, Deadline deadline);
  // This happens by itself, once, when messages fail to pass. These tasks' nodes take part.
  void test_reach(const std::vector<int>& troubled);
  std::vector<Reach> await_reach(Deadline deadline);
  void await_tools(Deadline deadline);
  // With `finalize`, the ranks first get the chance to leave through MPI_Finalize.
  void dismiss(bool finalize, Deadline deadline);

  const std::vector<Member>& members() const { return members_; }
  std::size_t arrived() const { return arrived_; }
  Deadline deadline() const { return deadline_; }
  // Both monotonic. Until a task has arrived they are the same.
  double launched_at() const { return launched_at_; }
  double last_arrival_at() const { return last_arrival_at_; }
  double arrival_spread_seconds() const { return last_arrival_at_ - first_arrival_at_; }
  std::size_t greeted() const { return greeted_; }
  // Tasks, in the order in which their ranks ended.
  const std::vector<int>& exits() const { return exits_; }
  std::vector<NodeSnapshot>& snapshots() { return snapshots_; }
  const NodeCounters& idle_counters() const { return idle_counters_; }
  const std::string& obstacle() const { return obstacle_; }
  const std::string& launcher_output() const { return session_.launcher_output(); }
  const std::string& slurm_step() const { return slurm_step_; }

 private:
  bool running() const;
  void take(const Message& message);
  void send_probe_if_awaited();
  void take_snapshot_of(int task, const std::string& body);
  void take_rank_line(Member& member, const std::string& line);
  void take_nccl_line(Member& member, const std::string& word, const std::string& rest);
  void take_reply(Member& member, Reply reply);

  Session session_;
  ToolRequests tools_;
  ReachTest reach_{session_};
  BeaconRing beacons_;
  bool tools_fit_;
  Deadline deadline_;
  ProgressLine& progress_;
  std::vector<Member> members_;  // by task
  Path compiled_probe_;
  std::map<int, int> task_of_rank_;
  std::size_t greeted_ = 0;
  std::size_t arrived_ = 0;
  double launched_at_ = monotonic_seconds();
  double first_arrival_at_ = launched_at_;
  double last_arrival_at_ = launched_at_;
  std::size_t waits_told_ = 0;
  std::vector<int> exits_;
  std::vector<NodeSnapshot> snapshots_;
  NodeCounters idle_counters_;
  NodeCounters counters_;
  Schedule schedule_;      // of the current order
  std::set<int> awaited_;  // tasks that owe a reply to the current order
  std::vector<std::size_t> ranks_past_call_;
  std::size_t failed_calls_ = 0;
  int sequence_ = 0;
  int next_sequence_ = 1;
  bool trapped_ = false;
  std::string obstacle_;
  std::string slurm_step_;
  std::string nccl_id_;
  std::size_t ready_ = 0;
};

}  // namespace fabric_diag

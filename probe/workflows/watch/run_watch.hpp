// Follows a step to its end, beside srun: asks its nodes for samples, judges them as they come, and
// keeps the timeline. No node touches the job's folder for this after its start.
#pragma once

#include <functional>

#include "diagnose/watch/chronicle.hpp"
#include "step/watch/hub.hpp"
#include "store/job_folder.hpp"
#include "support/child.hpp"
#include "workflows/watch/node_roll.hpp"

namespace fabric_diag {

struct WatchSetting {
  std::string port_range;  // Slurm's SrunPortRange
  bool has_other_components = false;
  std::string het_job;  // whose id the ranks may carry
};

class RunWatch {
 public:
  // Leaves the contact for the nodes. `on_news` is called when there is something to tell, and the
  // evidence for it has been saved.
  RunWatch(JobFolder folder, const StepInfo& step, const WatchSetting& setting,
           std::function<void()> on_news);

  // For a node on which no task of Slurm's starts the ranks.
  void watch_this_node(const std::string& name);

  // For up to so long. True as soon as there is something to read from `end_fd`.
  bool serve(double seconds, int end_fd);
  void serve_to_end(int end_fd);
  // Returns how the step ended; empty if there is nothing to add to its report.
  std::optional<StepOutcome> finish(bool script_has_failed = false);

 private:
  double now() const { return monotonic_seconds() - origin_; }
  void take(const WatchHub::Event& event);
  void begin_round();
  void end_round();
  std::vector<std::string> unwatched_by(double seconds) const;
  void end_look();
  void do_what_is_due();
  Timeline timeline() const;
  void save();

  JobFolder folder_;
  StepInfo step_;
  bool has_other_components_;
  std::function<void()> on_news_;
  double origin_ = monotonic_seconds();
  std::optional<WatchHub> hub_;
  std::string problem_;  // why there is none
  Chronicle chronicle_;
  NodeRoll roll_;
  std::optional<Pipe> own_nodes_input_;
  std::optional<Child> own_node_;

  double next_round_;
  std::optional<SampleRound> round_;  // while answers are due
  std::size_t answers_due_ = 0;
  double last_round_;
  std::map<std::size_t, double> silent_;  // since when, by node

  std::optional<Inspection> look_;  // while answers are due
  std::size_t lookers_ = 0;
  double look_ends_ = 0;
  double next_look_ = 0;
  std::optional<Inspection> standstill_;  // what the last look that found one saw

  int requests_to_end_;
  std::optional<double> told_to_end_;
  std::uint64_t news_ = 0;
  double next_save_;
  double next_retry_ = 0;
};

// Has a running step's watcher save its timeline. Does nothing if there is none, or no way to it.
void refresh_timeline(const JobFolder& folder, const std::string& step);

}  // namespace fabric_diag

// All that the plugin does for one srun, in a process beside it.
#pragma once

#include "step/plan.hpp"
#include "store/job_folder.hpp"
#include "store/probe_stamp.hpp"
#include "workflows/step_reporter.hpp"
#include "workflows/watch/run_watch.hpp"

namespace fabric_diag {

// Rewrites the batch step's report to say that a probe has run.
void note_probe_in_batch_report(const JobFolder& folder, const std::string& probed_step);

// What the plugin knows of a step that is no part of its evidence.
struct StepSetting {
  std::string srun;
  JobComponent component;
  int components = 1;      // that the step has
  int node_megabytes = 0;  // the job's memory on a node; 0 for no limit
  int program_words = 0;   // so many at the end of srun's line are the application's
  bool is_site_default = false;
  bool cluster_lacks_gpus = false;  // that of this machine
  std::string port_range;           // SrunPortRange
};

class StepWatch {
 public:
  // Makes the folders and records the step.
  StepWatch(StepInfo step, const StepSetting& setting, Deadline budget);

  // Probes if asked to. False if `strict` forbids the application to start.
  bool prepare();

  // Empty if the nodes are not to record anything. The verdict has then been given already.
  std::optional<Path> private_folder() const;

  // Reports as soon as the nodes' snapshots are in, so that a job that hangs has its verdict.
  // Under `watch` it then stays to the end. `end_fd` becomes readable when srun has ended.
  void follow(int end_fd);

 private:
  bool is_off_disk() const { return !folder_.files().problem().empty(); }
  // False if Slurm has no room for steps of ours.
  bool make_way_for_steps();
  // The snapshots from inside; none if there is no way in.
  std::vector<NodeSnapshot> visit_container();
  void keep_out_of_container(const std::string& reason);
  std::string purpose() const;  // the same for steps that can share a probe
  // False if no task of it started, so that it knows nothing of the nodes.
  bool probe();
  bool has_gpus(Deadline deadline) const;
  void return_to_mpi();
  void reuse(const ProbeStamp& stamp);
  Verdict judge_now(const std::vector<NodeSnapshot>& from_container);
  std::optional<Verdict> repeat_recent_verdict() const;
  void await_snapshots(int end_fd);

  StepInfo step_;
  Deadline budget_;
  JobFolder folder_;
  StepReporter reporter_;
  Variables environment_;
  ProbePlan plan_;
  // What a step that looks like one of NCCL's gets if it has no GPUs.
  struct MpiPlan {
    ProbePlan plan;
    std::string compile_command;
    std::vector<std::string> mpi_types_offered;
  };
  std::optional<MpiPlan> without_gpus_;
  std::optional<JobContainer> container_;
  bool is_site_default_;
  WatchSetting watch_setting_;
  std::optional<RunWatch> run_watch_;
  std::optional<std::string> lack_of_room_;  // once Slurm has been asked
  double probe_seconds_ = 0;
  bool nodes_record_ = false;
  std::vector<std::string> expected_nodes_;  // those on which this step has tasks
};

}  // namespace fabric_diag

// All that the plugin does for one srun, in a process beside it.
#pragma once

#include <functional>

#include "launch/plan.hpp"
#include "launch/step_reporter.hpp"
#include "store/job_folder.hpp"

namespace fabric_diag {

// Rewrites the batch step's report to say that a probe has run.
void note_probe_in_batch_report(const JobFolder& folder, const std::string& probed_step);

// What the plugin knows of a step that is no part of its evidence.
struct StepSetting {
  std::string srun;
  JobComponent component;
  int components = 1;      // that the step has
  int node_megabytes = 0;  // the job's memory on a node; 0 for no limit
};

class StepWatch {
 public:
  // Makes the folders and records the step. Throws if it cannot.
  StepWatch(StepInfo step, const StepSetting& setting, Deadline budget);

  // Probes if asked to. False if `strict` forbids the application to start.
  bool prepare();

  Path private_folder() const { return folder_.private_step(step_.id); }

  // Reports as soon as the nodes' snapshots are in, so that a job that hangs has its verdict.
  // `step_ends` waits up to the given seconds and says whether srun has ended.
  void follow(const std::function<bool(double seconds)>& step_ends);

 private:
  void once_per_job(const std::string& key, const std::function<ProbeRun(Deadline)>& run);
  void probe();

  StepInfo step_;
  Deadline budget_;
  JobFolder folder_;
  StepReporter reporter_;
  Variables environment_;
  ProbePlan plan_;
  std::vector<std::string> expected_nodes_;  // those on which this step has tasks
};

}  // namespace fabric_diag

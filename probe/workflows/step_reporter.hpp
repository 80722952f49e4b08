// Reports one srun's step, again as more evidence comes in. After a job's first hundred steps, one
// that is like an earlier one gets no report and no verdict, only a line in later-steps.tsv.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "workflows/publishing.hpp"

namespace fabric_diag {

class StepReporter {
 public:
  StepReporter(JobFolder folder, std::string step)
      : folder_(std::move(folder)), id_(std::move(step)) {}

  // Judges what is recorded so far. The verdict is printed if it is the first, or says more.
  void report();
  // The same while nodes are late. Its report may change, so no later step is filed under it.
  void report_so_far();
  // For a step that is watched. Only the findings that have not been printed yet are.
  void report_news();
  Verdict verdict() const { return entry_.verdict; }

  // After the last report. Removes the folders of a step that repeats another.
  void finish();
  // The same for a step that is not to start, whose user is always told why.
  void finish_refused();

 private:
  // Returns the file that would record its likeness.
  Path judge_and_publish(bool only_news);
  // Empty if there is nothing to tell.
  std::optional<Announcement> news_in(const Report& report);

  JobFolder folder_;
  std::string id_;
  LaterStep entry_;
  bool is_later_ = false;
  bool is_quiet_ = false;
  std::optional<Announcement> withheld_verdict_;
  std::optional<Diagnosis> announced_;
  std::map<std::string, Severity> told_;  // by what a finding is about
};

}  // namespace fabric_diag

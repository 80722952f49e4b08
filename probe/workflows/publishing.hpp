// From a step's evidence to its verdict and its public files.
#pragma once

#include "model/diagnosis.hpp"
#include "store/later_steps.hpp"

namespace fabric_diag {

// With real names.
Report judge(Evidence evidence);

// Not for what is rendered again, nor for an experiment, which says nothing of the site's usual
// day.
enum class ForHistory { Yes, No };

// Writes the step's public folder and the job's index, as far as the folder can be used, and leaves
// a record in the site's spool. Returns the public view.
Report publish(const JobFolder& folder, Report report, ForHistory recorded = ForHistory::Yes);

// Adds it to later-steps.tsv, which the index then points at. True for the job's first.
bool list_later_step(const JobFolder& folder, const LaterStep& step);

// A verdict with real names, to be printed once it is known whether there is a report.
class Announcement {
 public:
  // It points at the folder of `step`.
  Announcement(const JobFolder& folder, const Report& report, const std::string& step);
  // Only these of the report's findings, which were made while its step runs.
  Announcement(const JobFolder& folder, const Report& report, const Findings& news);
  // On standard error; nothing when all is well and the user asked for quiet.
  void make() const;

 private:
  JobFolder folder_;
  std::string with_report_;
  std::string without_report_;
};

// After publish().
void announce(const JobFolder& folder, const Report& report);

}  // namespace fabric_diag

// What a job's index page shows of one step.
#pragma once

#include <string>
#include <vector>

#include "model/diagnosis.hpp"

namespace fabric_diag {

struct IndexEntry {
  std::string job;
  std::string step;  // "0", "batch": its folder is step-STEP
  std::string started;
  std::string program;
  Verdict verdict = Verdict::Incomplete;
  std::string headline;
  std::vector<FindingId> problems;  // the ids of its warnings and faults, each once
  FD_FIELDS(job, step, started, program, verdict, headline, problems)
};

}  // namespace fabric_diag

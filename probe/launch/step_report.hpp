// From a step's evidence to its verdict and its public files.
#pragma once

#include "model/diagnosis.hpp"
#include "store/job_folder.hpp"

namespace fabric_diag {

// With real names.
Report judge(Evidence evidence);

// With the job's aliases, which it extends.
Report public_view(const JobFolder& folder, const Report& report);

// Writes the step's public folder and the job's index. Returns the public view.
Report publish(const JobFolder& folder, const Report& report);

// On standard error, with real names.
void announce(const JobFolder& folder, const Report& report);

// The configuration, checked as far as it can be before it is used.
Config load_checked_config(const std::string& named);

std::string utc_now();

}  // namespace fabric_diag

// From a step's evidence to its verdict and its public files.
#pragma once

#include "model/diagnosis.hpp"
#include "store/later_steps.hpp"

namespace fabric_diag {

// With real names.
Report judge(Evidence evidence);

// Writes the step's public folder and the job's index. Returns the public view.
Report publish(const JobFolder& folder, Report report);

// Adds it to later-steps.tsv, which the index then points at. True for the job's first.
bool list_later_step(const JobFolder& folder, const LaterStep& step);

// On standard error, with real names.
void announce(const JobFolder& folder, const Report& report);
// What that would print, if it were to point at this step's folder; "" when asked to be quiet.
std::string announcement(const JobFolder& folder, const Report& report, const std::string& step);

}  // namespace fabric_diag

// What `watch` adds to the verdict and the reports. All are empty for a step without a timeline.
#pragma once

#include "model/diagnosis.hpp"
#include "report/groups.hpp"

namespace fabric_diag {

inline constexpr const char* kTimelineFile = "timeline.tsv";

// "watched for 9 h 5 min; it failed"
std::string watch_phrase(const Evidence& evidence);

Properties watch_facts(const Evidence& evidence);

// Whether there is a kTimelineFile.
bool has_chart(const Evidence& evidence);
// The last minutes, a row for each node and sample.
std::string render_timeline(const Timeline& timeline);

}  // namespace fabric_diag

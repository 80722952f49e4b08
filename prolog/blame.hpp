// Which nodes a report holds against the cluster.
#pragma once

#include <map>
#include <string>

#include "model/finding.hpp"
#include "prolog/suspects.hpp"

namespace fabric_diag {

// None for a note, for a user's own setting, or for what all of the step's nodes share. Both ends
// of a bad pair.
Nodes blamed_by(const Finding& finding, std::size_t step_nodes);

// From a job's folder or a step's, which is a user's to write. It is read with its owner's rights,
// under a watchdog, and only well-formed names and known ids come back.
std::map<std::string, FindingId> blamed_in_report(const Path& folder);

}  // namespace fabric_diag

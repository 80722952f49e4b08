// Nodes that look slow, and have no like node to be compared with.
#pragma once

#include "diagnose/timings/comparison.hpp"
#include "model/finding.hpp"

namespace fabric_diag {

// A node that is alone at its distance sets its own standard. True if one is far behind the nearer
// pairs, for which the node or an uplink may be to blame.
bool note_lone_nodes(const Comparison& comparison, Findings& findings);

// True if one has the hardware of faster nodes, and differs only in what the job has of it.
bool note_rare_kinds(const Comparison& comparison, Findings& findings);

}  // namespace fabric_diag

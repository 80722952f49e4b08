// Judges one node with no peers to compare it with. It does no I/O.
#pragma once

#include "model/diagnosis.hpp"
#include "prolog/baseline.hpp"

namespace fabric_diag {

// `baseline` may be null. Nothing that a job can bring about is a fault.
Findings judge_node(NodeSnapshot node, const GroupBaseline* baseline, const Expectations& expect);

// Drops the silenced, merges the rest across nodes and puts the most severe first.
Findings tidied(Findings findings, const Config& config);

}  // namespace fabric_diag

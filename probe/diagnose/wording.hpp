// What the rules share to phrase their findings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/finding.hpp"
#include "support/text.hpp"

namespace fabric_diag {

Finding make_finding(FindingId id, Severity severity, Layer layer, std::string summary,
                     Lines evidence, std::string advice);

// A note that concerns no layer.
Finding make_note(FindingId id, std::string summary, Lines evidence, std::string advice);

// The same finding, pointing at one node that the job should stay away from.
Finding blaming(const std::string& node, Finding finding);

// "cn[1-3]", or "412 nodes" when the list would fill the line.
std::string host_text(const std::vector<std::string>& nodes);

// Makes one finding of those that say the same of different nodes, and ends each summary with
// " on NODES". The evidence is the first node's.
Findings merge_across_nodes(Findings findings);

}  // namespace fabric_diag

#include "diagnose/wording.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {

Finding make_finding(FindingId id, Severity severity, Layer layer, std::string summary,
                     Lines evidence, std::string advice) {
  Finding finding;
  finding.id = id;
  finding.severity = severity;
  finding.layer = layer;
  finding.summary = std::move(summary);
  finding.evidence = std::move(evidence);
  finding.advice = std::move(advice);
  return finding;
}

Finding make_note(FindingId id, std::string summary, Lines evidence, std::string advice) {
  return make_finding(id, Severity::Note, Layer::None, std::move(summary), std::move(evidence),
                      std::move(advice));
}

Finding blaming(const std::string& node, Finding finding) {
  finding.nodes = finding.avoid = {node};
  return finding;
}

std::string host_text(const std::vector<std::string>& nodes) {
  constexpr std::size_t kLongestHostText = 60;
  std::string folded = fold_hosts(nodes);
  if (nodes.size() > 1 && folded.size() > kLongestHostText) return counted(nodes.size(), "node");
  return folded;
}

Findings merge_across_nodes(Findings findings) {
  Findings merged;
  std::vector<bool> evidence_varies;
  std::map<std::tuple<FindingId, Severity, std::string>, std::size_t> places;
  for (Finding& finding : findings) {
    const auto [place, is_new] =
        places.try_emplace({finding.id, finding.severity, finding.summary}, merged.size());
    if (is_new) {
      merged.push_back(std::move(finding));
      evidence_varies.push_back(false);
      continue;
    }
    Finding& first = merged[place->second];
    if (first.nodes.back() == finding.nodes.front()) continue;
    if (first.evidence != finding.evidence) evidence_varies[place->second] = true;
    append(first.nodes, std::move(finding.nodes));
    append(first.avoid, std::move(finding.avoid));
  }
  for (std::size_t i = 0; i < merged.size(); ++i) {
    Finding& finding = merged[i];
    finding.summary += " on " + host_text(finding.nodes);
    if (evidence_varies[i] && !finding.evidence.empty()) {
      finding.evidence.front().insert(0, finding.nodes.front() + ": ");
    }
  }
  return merged;
}

}  // namespace fabric_diag

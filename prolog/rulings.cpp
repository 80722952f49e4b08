#include "prolog/rulings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "diagnose/wording.hpp"
#include "prolog/blame.hpp"
#include "prolog/check_output.hpp"
#include "prolog/node_rules.hpp"
#include "report/printable.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kUsualPeers = 3;

Findings findings_with_passive_checks(const Report& report, const Baseline& baseline) {
  const Config& config = report.evidence.step.config;
  Findings passive;
  for (const NodeSnapshot& node : report.evidence.nodes) {
    append(passive, judge_node(node, group_of(baseline, node.name), config.expect));
  }
  Findings findings = report.diagnosis.findings;
  append(findings, tidied(std::move(passive), config));
  return findings;
}

// A fault that blames nobody in particular may be this node's, and so may hide one.
bool leaves_in_doubt(const Finding& finding, const std::string& node, std::size_t step_nodes) {
  if (finding.id == FindingId::NothingToCompare) return is_one_of(node, finding.nodes);
  if (finding.severity == Severity::Note || !blamed_by(finding, step_nodes).empty()) return false;
  if (finding.id == FindingId::SlowFabric) return true;
  return finding.severity == Severity::Fault &&
         (finding.nodes.empty() || is_one_of(node, finding.nodes));
}

// What kept the probe from measuring says more than that it did not.
std::string with_cause(const std::string& gap, const Report& report) {
  if (report.evidence.probe && !report.evidence.probe->timings.pairs.empty()) return gap;
  for (const Finding& finding : report.diagnosis.findings) {
    if (finding.severity != Severity::Note || finding.id == FindingId::ProbeNotRun) {
      return finding_line(finding);
    }
  }
  return gap;
}

bool is_fault_of_each_node(const Finding& finding) {
  return finding.severity == Severity::Fault && (!finding.traffic || finding.blames(Culprit::Node));
}

}  // namespace

bool Ruling::is_own_fault() const { return finding && is_fault_of_each_node(*finding); }

Nodes choose_peers(const NodeStates& states, const Nodes& suspects, const Nodes& distrusted,
                   const std::string& partition) {
  Nodes members;
  for (const auto& [name, node] : states) {
    if (is_one_of(partition, node.partitions)) members.push_back(name);
  }
  std::sort(members.begin(), members.end(), host_before);
  const std::set<std::string> tested(suspects.begin(), suspects.end());
  const std::set<std::string> avoided(distrusted.begin(), distrusted.end());
  std::set<long> places;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (tested.count(members[i]) != 0) places.insert(static_cast<long>(i));
  }

  std::vector<std::tuple<bool, long, std::string>> ranked;  // busy, distance, name
  for (long i = 0; i < static_cast<long>(members.size()); ++i) {
    const NodeState& node = states.at(members[i]);
    if (places.count(i) != 0 || avoided.count(members[i]) != 0) continue;
    if (!node.in_service() || node.reserved()) continue;
    const auto after = places.lower_bound(i);
    long distance = after == places.end() ? static_cast<long>(members.size()) : *after - i;
    if (after != places.begin()) distance = std::min(distance, i - *std::prev(after));
    ranked.emplace_back(!node.idle(), distance, members[i]);
  }
  std::sort(ranked.begin(), ranked.end());

  // The healthy must outnumber the suspects. Busy nodes are waited for only to reach that.
  const std::size_t needed = std::max(kFewestPeers, suspects.size() + 1);
  Nodes peers;
  for (const auto& [busy, distance, name] : ranked) {
    if (peers.size() < (busy ? needed : std::max(needed, kUsualPeers))) peers.push_back(name);
  }
  return peers;
}

std::vector<Ruling> rule_on(const Nodes& suspects, const Nodes& peers, const Report& report,
                            const Baseline& baseline,
                            const std::map<std::string, Inquiry>& inquiries) {
  const std::size_t step_nodes =
      std::max(suspects.size() + peers.size(), report.evidence.step.nodes.size());
  const Findings findings = findings_with_passive_checks(report, baseline);
  std::vector<Ruling> rulings;
  for (const std::string& node : suspects) {
    const auto blames_it = [&](const Finding& finding) {
      return is_one_of(node, blamed_by(finding, step_nodes));
    };
    auto blames = std::find_if(findings.begin(), findings.end(), [&](const Finding& finding) {
      return is_fault_of_each_node(finding) && blames_it(finding);
    });
    if (blames == findings.end())
      blames = std::find_if(findings.begin(), findings.end(), blames_it);
    const auto doubts = std::find_if(findings.begin(), findings.end(), [&](const Finding& finding) {
      return leaves_in_doubt(finding, node, step_nodes);
    });
    const Inquiry inquiry = inquiries.count(node) != 0 ? inquiries.at(node) : Inquiry();
    if (blames != findings.end()) {
      Charge charge = charge_of(*blames, report);
      charge.merge(inquiry.charge);
      rulings.push_back({node, Standing::Confirmed, finding_line(*blames), charge, *blames});
    } else if (doubts != findings.end()) {
      rulings.push_back({node, Standing::Undecided, finding_line(*doubts)});
    } else if (const std::string gap = what_is_unproven(node, inquiry, peers, report);
               !gap.empty()) {
      rulings.push_back({node, Standing::Undecided, printable_line(with_cause(gap, report))});
    } else {
      Nodes others = peers;
      append(others, inquiry.charge.partners);
      rulings.push_back(
          {node, Standing::Cleared, "nothing was found, both ways with " + fold_hosts(others)});
    }
  }
  return rulings;
}

}  // namespace fabric_diag

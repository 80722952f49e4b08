#include "diagnose/other_traffic.hpp"

#include <fmt/core.h>

#include "diagnose/route.hpp"
#include "diagnose/timings/comparison.hpp"
#include "diagnose/wording.hpp"

namespace fabric_diag {
namespace {

// The counters give a mean over the whole probe, of which the retests were a part.
constexpr double kTellingShareOfShortfall = 0.25;
constexpr double kShareOfLinkThatDelays = 0.5;

// 0 if no amount would explain it.
double MBps_to_explain(const Finding& finding, double usual_MBps) {
  if (!finding.traffic || finding.severity == Severity::Note) return 0;
  const TrafficFacts& facts = *finding.traffic;
  if (facts.symptom == Symptom::HighLatency) return kShareOfLinkThatDelays * usual_MBps;
  if (facts.symptom != Symptom::LowBandwidth) return 0;
  return kTellingShareOfShortfall * (facts.normal - facts.measured);
}

struct BusyNode {
  std::string host;
  double MBps = 0;
};

// The busiest of its nodes, if enough of them are busy: either end of a pair, and else most.
std::optional<BusyNode> excuse_for(const Finding& finding, const std::vector<BusyNode>& nodes,
                                   double enough_MBps) {
  std::vector<BusyNode> own;
  std::vector<float> of_the_rest;
  for (const BusyNode& node : nodes) {
    if (is_one_of(node.host, finding.nodes)) {
      own.push_back(node);
    } else {
      of_the_rest.push_back(static_cast<float>(node.MBps));
    }
  }
  if (own.empty()) return std::nullopt;
  std::sort(own.begin(), own.end(), [](const auto& a, const auto& b) { return a.MBps > b.MBps; });
  const BusyNode& telling = own[finding.blames(Culprit::Pair) ? 0 : own.size() / 2];
  // What the nodes that did well carry too explains nothing.
  if (telling.MBps - quantile(of_the_rest, 0.25) < enough_MBps) return std::nullopt;
  return own.front();
}

}  // namespace

void excuse_busy_links(const std::vector<NodeTraffic>& traffic, const DevicesOfHost& devices_of,
                       TimingJudgement& judgement) {
  if (judgement.findings.empty()) return;
  std::vector<BusyNode> nodes;
  nodes.reserve(traffic.size());
  for (const NodeTraffic& node : traffic)
    nodes.push_back({node.host, others_MBps(node, devices_of(node.host))});
  for (Finding& finding : judgement.findings) {
    const double enough_MBps = MBps_to_explain(finding, judgement.median_bandwidth_MBps);
    if (enough_MBps <= 0) continue;
    const std::optional<BusyNode> busy = excuse_for(finding, nodes, enough_MBps);
    if (!busy) continue;
    finding = make_note(
        FindingId::Congestion,
        fmt::format("other traffic on {} may be why it looks slow", busy->host),
        {finding.summary, fmt::format("meanwhile it moved {} MB/s that was not the probe's",
                                      readable_number(busy->MBps))},
        "probe again when nothing else on that node uses the network");
    finding.nodes = {busy->host};
    judgement.undecided = true;
  }
}

}  // namespace fabric_diag

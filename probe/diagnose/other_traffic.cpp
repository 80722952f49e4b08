#include "diagnose/other_traffic.hpp"

#include <fmt/core.h>

#include "diagnose/route.hpp"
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

}  // namespace

void excuse_busy_links(const std::vector<NodeTraffic>& traffic, const DevicesOfHost& devices_of,
                       TimingJudgement& judgement) {
  for (Finding& finding : judgement.findings) {
    const double enough_MBps = MBps_to_explain(finding, judgement.median_bandwidth_MBps);
    if (enough_MBps <= 0) continue;
    for (const NodeTraffic& node : traffic) {
      if (!is_one_of(node.host, finding.nodes)) continue;
      const double MBps = others_MBps(node, devices_of(node.host));
      if (MBps < enough_MBps) continue;
      finding = make_finding(
          FindingId::Congestion, Severity::Note, Layer::None,
          fmt::format("other traffic on {} may be why it looks slow", node.host),
          {finding.summary, fmt::format("meanwhile it moved {} MB/s that was not the probe's",
                                        readable_number(MBps))},
          "probe again when nothing else on that node uses the network");
      judgement.undecided = true;
      break;
    }
  }
}

}  // namespace fabric_diag

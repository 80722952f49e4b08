// The straggler that the probe finds
#include <fmt/core.h>

#include "diagnose/rules/rules.hpp"

namespace fabric_diag {
namespace {

Finding slow_worker_finding(const SlowWorker& worker) {
  const auto& [host, own, usual] = worker;
  const double arithmetic = own.pieces_per_second / usual.pieces_per_second;
  Finding finding = make_finding(FindingId::Straggler, Severity::Warning, Layer::None, "", {}, "");
  if (arithmetic >= kSlowArithmeticShare) {
    finding.summary =
        fmt::format("{} copies memory at {} MB/s; nodes of its kind at {} MB/s", host,
                    readable_number(own.memory_MBps), readable_number(usual.memory_MBps));
    // An idle node may copy within its cache, and a shared one from busy memory.
    if (own.memory_MBps > kSlowMemoryShare / 2 * usual.memory_MBps)
      finding.severity = Severity::Note;
    finding.advice = "ask your site to check its memory modules, and what else runs there";
  } else {
    finding.summary = fmt::format("{} computes at {:.0f}% of the speed of nodes of its kind", host,
                                  100 * arithmetic);
    const bool lacks_cpu = own.lost_percent > usual.lost_percent + 25;
    finding.evidence.push_back(
        lacks_cpu ? fmt::format("it was kept off its CPU for {}% of the time", own.lost_percent)
                  : "it had its CPU, so the clock is low");
    finding.advice = lacks_cpu
                         ? "ask your site to look for stray processes or a CPU quota there"
                         : "ask your site to check its cooling, power cap and frequency governor";
  }
  finding.evidence.emplace_back("no message is involved, so this is not the network");
  return blaming(host, finding);
}

}  // namespace

Findings judge_workers(const Case& job) {
  if (!job.evidence.probe) return {};
  Findings findings;
  for (const SlowWorker& worker : job.evidence.probe->slow_workers)
    findings.push_back(slow_worker_finding(worker));
  return findings;
}

}  // namespace fabric_diag

#include "diagnose/diagnose.hpp"

#include "diagnose/timings.hpp"

namespace fabric_diag {

Diagnosis diagnose(const Evidence& evidence, const Signatures& /*signatures*/) {
  Diagnosis diagnosis;
  const bool probed = evidence.probe && !evidence.probe->timings.pairs.empty();
  if (probed) {
    const auto judged = judge_timings(evidence.probe->timings, evidence.step.config.expect);
    diagnosis.findings = judged.findings;
    diagnosis.coverage = judged.coverage;
    diagnosis.median_latency_us = judged.median_latency_us;
    diagnosis.median_bandwidth_MBps = judged.median_bandwidth_MBps;
  }
  if (!probed && evidence.step.request.mode == Mode::Probe) return diagnosis;
  diagnosis.verdict = Verdict::Ok;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity == Severity::Fault) diagnosis.verdict = Verdict::Fault;
    if (finding.severity == Severity::Warning && diagnosis.verdict == Verdict::Ok) {
      diagnosis.verdict = Verdict::Warning;
    }
  }
  return diagnosis;
}

}  // namespace fabric_diag

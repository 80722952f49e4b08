#include "diagnose/nccl.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fabric_diag {
namespace {

bool hides_settings(const Case& job) {
  const auto& command = job.evidence.step.nccl;
  return command && !command->settings_visible;
}

bool allreduce_failed(const Case& job) {
  return job.probe != nullptr && job.probe->allreduce &&
         job.probe->allreduce->status != AllreduceStatus::Works;
}

// Against its own latency and a ring of the slowest pairs. Routes that collide, or a protocol for
// small messages, can each cost a factor of two or three.
bool allreduce_is_slow(const Case& job) {
  constexpr double kSlowFactor = 10;
  if (job.probe == nullptr || !job.probe->allreduce || allreduce_failed(job)) return false;
  const NcclAllreduce& call = *job.probe->allreduce;
  const double pair_MBps = job.probe->timings.slowest_MBps();
  if (pair_MBps <= 0 || call.bus_bandwidth_MBps <= 0) return false;
  const double ring_bytes = 2 * static_cast<double>(call.bytes);
  return ring_bytes / call.bus_bandwidth_MBps >
         kSlowFactor * (call.latency_us + ring_bytes / pair_MBps);
}

void lower(Finding& finding, Severity most, std::string reason) {
  finding.severity = std::min(finding.severity, most);
  finding.avoid.clear();
  finding.traffic.reset();  // the site's history would hold it against a part
  finding.evidence.push_back(std::move(reason));
}

// Only a bandwidth that retests have confirmed, and changed bytes beside intact ones, stay faults.
bool temper_timings(const Case& job, Finding& finding) {
  const bool is_dead_fabric =
      finding.id == FindingId::UnreachableNode && finding.layer != Layer::Transport;
  if ((!finding.traffic && !is_dead_fabric) || finding.severity == Severity::Note) return false;
  const Symptom symptom = finding.traffic ? finding.traffic->symptom : Symptom::NoContact;
  if (symptom == Symptom::LowBandwidth || (symptom == Symptom::Corruption && job.mpi_worked))
    return false;
  if (!job.mpi_worked) {
    finding = make_note(
        FindingId::ProbeNotRun,
        fmt::format("{} started, and no pair that was tried passed its messages", job.messenger),
        {"the probe itself cannot be ruled out"},
        "run sendrecv_perf of nccl-tests on these nodes, and send this report to your site");
  } else if (symptom == Symptom::HighLatency) {
    finding.id = FindingId::Congestion;
    lower(finding, Severity::Note, "a GPU that other work keeps busy looks the same");
  } else {
    lower(finding, Severity::Warning, "the GPUs or the probe itself cannot be ruled out");
  }
  return true;
}

bool follows_from_settings(const Finding& finding) {
  switch (finding.id) {
    case FindingId::TransportFallback:
    case FindingId::BadTransportSetting:
    case FindingId::DuplicateAddress:
    case FindingId::StartupHang:
    case FindingId::StartupFailure:
    case FindingId::UnreachableNode:
    case FindingId::UnreachablePair:
      return true;
    default:
      return false;
  }
}

}  // namespace

Findings judge_nccl_probe(const Case& job) {
  Findings found;
  if (job.uses_nccl && hides_settings(job) && job.evidence.step.kind != StepKind::Batch) {
    found.push_back(make_note(
        FindingId::EnvironmentDiffers,
        fmt::format("the step's script may give {} other settings or libraries", job.messenger),
        {"what it loads, sources or works out is neither checked nor probed"},
        "load modules and export the variables before srun"));
  }
  if (allreduce_failed(job)) {
    const bool is_wrong = job.probe->allreduce->status == AllreduceStatus::WrongSum;
    found.push_back(make_finding(
        FindingId::CallFailure, Severity::Warning, Layer::Mpi,
        is_wrong ? "ncclAllReduce gives a wrong sum" : "ncclAllReduce does not finish",
        {"every pair that was measured passes messages"},
        "run all_reduce_perf of nccl-tests on these nodes, and send this report to your site"));
    found.back().nodes = job.evidence.step.nodes;
  }
  if (allreduce_is_slow(job)) {
    found.push_back(make_finding(
        FindingId::SlowCollective, Severity::Warning, Layer::Mpi,
        fmt::format("ncclAllReduce runs at {} MB/s; the slowest pair at {} MB/s",
                    readable_number(job.probe->allreduce->bus_bandwidth_MBps),
                    readable_number(job.probe->timings.slowest_MBps())),
        {"it was timed once, and other work on a GPU looks the same"},
        "unset NCCL_ALGO, NCCL_PROTO and any limit on channels, and compare all_reduce_perf of "
        "nccl-tests"));
    found.back().nodes = job.evidence.step.nodes;
  }
  return found;
}

bool temper_nccl_findings(const Case& job, Findings& findings) {
  if (!job.uses_nccl) return false;
  bool undecided = allreduce_failed(job) || allreduce_is_slow(job) ||
                   (job.probe != nullptr && hides_settings(job));
  for (Finding& finding : findings) {
    undecided = temper_timings(job, finding) || undecided;
    if (finding.id == FindingId::StartupHang || finding.id == FindingId::StartupFailure)
      finding.severity = std::min(finding.severity, Severity::Warning);
    if (hides_settings(job) && follows_from_settings(finding) && finding.severity != Severity::Note)
      lower(finding, Severity::Note, "the step's script may change that");
  }
  const auto says_the_same = [](const Finding& a, const Finding& b) {
    return a.id == FindingId::ProbeNotRun && a.summary == b.summary;
  };
  findings.erase(std::unique(findings.begin(), findings.end(), says_the_same), findings.end());
  return undecided;
}

}  // namespace fabric_diag

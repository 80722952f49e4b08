#include "diagnose/gpus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "diagnose/timings.hpp"
#include "diagnose/timings/candidates.hpp"

namespace fabric_diag {
namespace {

bool is_slow_node(const Finding& finding) {
  return finding.blames(Culprit::Node) && finding.traffic &&
         finding.traffic->symptom == Symptom::LowBandwidth && finding.nodes.size() == 1;
}

bool is_named_already(const std::string& node, const Findings& findings) {
  return std::any_of(findings.begin(), findings.end(), [&](const Finding& finding) {
    const bool slows = finding.traffic || finding.id == FindingId::LinkDegraded ||
                       finding.id == FindingId::PcieDegraded;
    const bool is_busy = finding.id == FindingId::Congestion && finding.nodes == Lines{node};
    return is_busy ||
           (slows && finding.severity != Severity::Note && is_one_of(node, finding.nodes));
  });
}

// A warning and no fault, as no such timing has been made on hardware.
Finding slow_gpu(const std::string& gpu, const Finding& of_node, bool by_nccl) {
  const std::string& node = of_node.nodes.front();
  const TrafficFacts facts = of_node.traffic.value_or(TrafficFacts());
  Finding finding = make_finding(
      FindingId::SlowGpu, Severity::Warning, Layer::Device,
      fmt::format("{} of {} streams at {} MB/s; that of like nodes at {} MB/s", gpu, node,
                  readable_number(facts.measured), readable_number(facts.normal)),
      {fmt::format("confirmed by {}; {} is not slow", counted(facts.retests, "retest"),
                   by_nccl ? "the node's first GPU" : "the node's host memory")},
      "ask your site to check that GPU's PCIe link, and the adapter next to it");
  finding.nodes = {node};
  return blaming(node, std::move(finding));
}

bool is_broken_path(const Finding& finding) {
  return finding.traffic && !is_slowness(finding.traffic->symptom);
}

// Only a warning too, and the node may serve a job that gets its other GPUs.
Finding broken_path(const std::string& gpu, Finding finding) {
  finding.severity = Severity::Warning;
  finding.summary = fmt::format("from {}, {}", gpu, finding.summary);
  finding.advice = "ask your site to check that GPU, the adapter next to it, and its cable";
  finding.avoid.clear();
  finding.traffic.reset();
  return finding;
}

// Where none did, the probe may be using the library wrongly.
bool has_passed_a_buffer(const GpuRun& run) {
  return std::any_of(run.timings.pairs.begin(), run.timings.pairs.end(), [](const auto& pair) {
    return pair.status == PairStatus::Ok && pair.bandwidth_MBps > 0;
  });
}

}  // namespace

bool judge_gpus(const Case& job, Transport& transport, Findings& findings) {
  if (!job.evidence.probe) return false;
  const std::vector<GpuRun>& runs = job.evidence.probe->gpus;
  std::map<std::string, Lines> untested_by_reason;
  Findings of_gpus;
  bool undecided = false;
  const bool buffers_work =
      job.uses_nccl || std::any_of(runs.begin(), runs.end(), has_passed_a_buffer);
  for (const GpuRun& run : runs) {
    Rail& figures = transport.gpus.emplace_back();
    figures.device = fmt::format("GPU {}", transport.gpus.size() - 1);
    const auto leave_open = [&](const std::string& reason, bool is_wrong) {
      figures.untested_because = reason;
      untested_by_reason[reason].push_back(figures.device);
      undecided = undecided || is_wrong;
    };
    if (run.timings.pairs.empty()) {
      leave_open(run.problem, run.failed);
      continue;
    }
    const TimingJudgement judgement = judge_timings(run.timings, {});
    figures.pairs_measured = judgement.coverage.pairs_measured;
    figures.median_bandwidth_MBps = judgement.median_bandwidth_MBps;
    bool is_unexplained = judgement.undecided;
    for (const Finding& finding : judgement.findings) {
      const auto is_named = [&](const std::string& node) {
        return is_named_already(node, findings);
      };
      // Host memory had neither a cut nor changed bytes, or there would be no such runs.
      const bool may_repeat = !is_broken_path(finding) || finding.id == FindingId::UnstableLink;
      if (finding.severity == Severity::Note ||
          (may_repeat && std::any_of(finding.nodes.begin(), finding.nodes.end(), is_named)))
        continue;
      // NCCL's own probe has timed the first, and found nothing.
      if (is_slow_node(finding) && !(job.uses_nccl && &run == &runs.front())) {
        of_gpus.push_back(slow_gpu(figures.device, finding, job.uses_nccl));
      } else if (buffers_work && is_broken_path(finding)) {
        of_gpus.push_back(broken_path(figures.device, finding));
      } else {
        is_unexplained = true;
      }
    }
    if (is_unexplained) leave_open("some pairs were slow or failed, and no GPU stands out", true);
  }
  append(findings, std::move(of_gpus));
  if (untested_by_reason.empty()) return false;
  Lines reasons;
  for (const auto& [reason, gpus] : untested_by_reason)
    reasons.push_back(shortened(join(gpus, ", ") + ": " + reason));
  findings.push_back(
      make_finding(FindingId::AdaptersUntested, Severity::Note, Layer::Device,
                   "the path from some GPUs to the network was not judged", reasons,
                   "try a larger budget=, or your library's own benchmark with device buffers"));
  return undecided && buffers_work;
}

}  // namespace fabric_diag

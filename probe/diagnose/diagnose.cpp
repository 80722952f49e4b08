#include "diagnose/diagnose.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/folding.hpp"
#include "diagnose/gpus.hpp"
#include "diagnose/nccl.hpp"
#include "diagnose/other_traffic.hpp"
#include "diagnose/rails.hpp"
#include "diagnose/rules/rules.hpp"
#include "diagnose/timings.hpp"
#include "diagnose/transport.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Causes come before their symptoms, and findings of equal severity keep this order.
// clang-format off
constexpr std::array kRules = {
    judge_launcher_failure,
    judge_launcher,
    judge_ports,
    judge_transport_settings,
    judge_gid_index,
    judge_duplicate_addresses,
    judge_hostnames,
    judge_memlock,
    judge_open_files,
    judge_shared_memory,
    judge_link_rates,
    judge_pcie,
    judge_link_errors,
    judge_node_differences,
    judge_fallback,
    judge_fabric_rate,
    judge_pmix_security,
    judge_reach,
    judge_startup,
    judge_lost_ranks,
    judge_calls,
    judge_workers,
    judge_collectives,
    judge_load,
    judge_nccl_probe,
    judge_stopped_ranks,
    judge_stuck_connections,
    judge_progress,
    judge_episodes,
    judge_ending,
    judge_binding,
    judge_adapter_distance,
    judge_parameter_checks,
    note_probe_not_run,
    note_unfinished_tests,
    note_partial_inspection,
    note_partial_watch,
    note_missing_snapshots,
    note_environment_difference,
    judge_mpi_build,
    note_unavailable_tools,
};
// Those that a job with NCCL and no MPI is spared.
constexpr std::array kRulesOfMpi = {
    judge_open_files,
    judge_shared_memory,
    judge_fabric_rate,
    judge_pmix_security,
    judge_adapter_distance,
    judge_parameter_checks,
    judge_mpi_build,
};
// Those that hold whatever software a container has.
constexpr std::array kRulesOutsideContainer = {
    judge_ports,
    judge_duplicate_addresses,
    judge_link_rates,
    judge_pcie,
    judge_link_errors,
    judge_reach,
    judge_stopped_ranks,
    judge_stuck_connections,
    judge_progress,
    judge_episodes,
    judge_ending,
    note_unseen_container,
    note_partial_inspection,
    note_partial_watch,
};
// clang-format on

template <class Rules>
Findings findings_of(const Rules& rules, const Case& job) {
  Findings findings;
  for (const auto rule : rules) {
    if (!job.uses_nccl || std::count(kRulesOfMpi.begin(), kRulesOfMpi.end(), rule) == 0)
      append(findings, rule(job));
  }
  return findings;
}

void drop_silenced(Findings& findings, const std::vector<FindingId>& silence) {
  const auto silenced = [&](const Finding& finding) {
    return std::find(silence.begin(), silence.end(), finding.id) != silence.end();
  };
  findings.erase(std::remove_if(findings.begin(), findings.end(), silenced), findings.end());
}

bool saw_all_that_was_asked(const Evidence& evidence, const Coverage& coverage) {
  const StepInfo& step = evidence.step;
  if (is_unseen(step.container)) return false;
  if (step.kind != StepKind::Table && evidence.nodes.empty()) return false;
  if (!nodes_without_snapshot(evidence).empty()) return false;
  if (step.kind == StepKind::Inspect && evidence.inspection)
    return evidence.inspection->problem.empty();
  if (evidence.timeline && !evidence.timeline->failed_nodes.empty()) return false;
  const bool probed_elsewhere = step.kind == StepKind::Batch && !step.probed_in_step.empty();
  const bool wants_timings = step.request.mode == Mode::Probe || step.kind == StepKind::Table;
  if (!wants_timings || (probed_elsewhere && !evidence.probe)) return true;
  // One that ended early may have covered every node, but has not retested what looked slow.
  if (evidence.probe && !evidence.probe->problem.empty()) return false;
  if (!unfinished_tests(evidence).empty()) return false;
  return coverage.pairs_measured > 0 && coverage.nodes_measured >= coverage.nodes_total;
}

Verdict verdict_of(const Evidence& evidence, const Diagnosis& diagnosis, bool undecided) {
  const Severity worst =
      diagnosis.findings.empty() ? Severity::Note : diagnosis.findings.front().severity;
  if (worst == Severity::Fault) return Verdict::Fault;
  if (undecided || !saw_all_that_was_asked(evidence, diagnosis.coverage))
    return Verdict::Incomplete;
  if (worst == Severity::Warning) return Verdict::Warning;
  const bool may_hang = diagnosis.activity && diagnosis.activity->kind == ActivityKind::Unclear;
  const auto is_queue = [](const Finding& finding) { return finding.id == FindingId::Congestion; };
  const bool may_be_slow =
      evidence.step.kind == StepKind::Inspect &&
      std::any_of(diagnosis.findings.begin(), diagnosis.findings.end(), is_queue);
  return may_hang || may_be_slow ? Verdict::Incomplete : Verdict::Ok;
}

// What every node that was seen has, in whatever degree, the unseen ones will have too.
void spare_nodes_for_what_all_share(Findings& findings, const Evidence& evidence) {
  if (evidence.nodes.size() < 2) return;
  std::map<FindingId, std::set<std::string>> blamed;
  for (const Finding& finding : findings) {
    blamed[finding.id].insert(finding.avoid.begin(), finding.avoid.end());
  }
  for (Finding& finding : findings) {
    const auto is_blamed = [&](const NodeSnapshot& node) {
      return blamed[finding.id].count(node.name) != 0;
    };
    if (std::all_of(evidence.nodes.begin(), evidence.nodes.end(), is_blamed)) finding.avoid.clear();
  }
}

// What all nodes share is not cured by leaving them all out.
void advise_exclusion(Finding& finding, std::size_t node_count) {
  if (finding.avoid.size() >= node_count || finding.severity == Severity::Note)
    finding.avoid.clear();
  if (finding.avoid.empty()) return;
  finding.advice.insert(
      0, "resubmit with --exclude=" + shell_quote(fold_hosts(finding.avoid)) + " and ");
}

std::vector<std::string> nodes_to_exclude(const Findings& findings, std::size_t node_count) {
  std::set<std::string> nodes;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::Note || finding.avoid.size() >= node_count) continue;
    nodes.insert(finding.avoid.begin(), finding.avoid.end());
  }
  if (nodes.size() >= node_count) return {};
  std::vector<std::string> sorted(nodes.begin(), nodes.end());
  std::sort(sorted.begin(), sorted.end(), host_before);
  return sorted;
}

}  // namespace

Diagnosis diagnose(const Evidence& evidence, const Signatures& signatures) {
  Diagnosis diagnosis;
  diagnosis.transport = find_transport(evidence);
  Findings& findings = diagnosis.findings;
  const Case job = open_case(evidence, signatures, diagnosis.transport);
  diagnosis.activity = job.activity;
  findings = is_unseen(evidence.step.container) ? findings_of(kRulesOutsideContainer, job)
                                                : findings_of(kRules, job);
  spare_nodes_for_what_all_share(findings, evidence);

  bool undecided = false;
  if (evidence.probe && !evidence.probe->timings.pairs.empty()) {
    // A site's figures are those of its MPI.
    TimingJudgement timings = judge_timings(
        evidence.probe->timings, job.uses_nccl ? Expectations() : evidence.step.config.expect);
    std::map<std::string, Lines> devices;
    for (const NodeCase& one : job.nodes) devices[one.node.name] = one.devices_in_use();
    const auto devices_of = [&](const std::string& host) { return devices[host]; };
    excuse_busy_links(evidence.probe->traffic, devices_of, timings);
    append(findings, std::move(timings.findings));
    undecided = timings.undecided;
    diagnosis.coverage = timings.coverage;
    diagnosis.median_latency_us = timings.median_latency_us;
    diagnosis.median_bandwidth_MBps = timings.median_bandwidth_MBps;
  } else if (evidence.probe) {
    const std::uint64_t nodes = evidence.step.nodes.size();
    diagnosis.coverage = {0, nodes * (std::max<std::uint64_t>(nodes, 1) - 1), 0, nodes};
  }

  undecided = judge_rails(evidence, diagnosis.transport, findings) || undecided;
  undecided = judge_gpus(job, diagnosis.transport, findings) || undecided;
  append(findings, judge_gpudirect(job, diagnosis.median_bandwidth_MBps));
  undecided = temper_nccl_findings(job, findings) || undecided;
  add_link_recoveries(job, findings);
  date_standstill(job, findings);

  // Before folding, so that a silenced cause does not take a fault that it explains with it.
  drop_silenced(findings, evidence.step.config.silence);
  fold_symptoms(findings, job);
  // After it, since NCCL's way explains nothing that was seen of MPI.
  append(findings, judge_nccl_beside_mpi(job));
  drop_silenced(findings, evidence.step.config.silence);
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity > b.severity; });
  diagnosis.verdict = verdict_of(evidence, diagnosis, undecided);
  const std::size_t node_count = std::max<std::size_t>(
      {evidence.step.nodes.size(), evidence.nodes.size(), diagnosis.coverage.nodes_total});
  for (Finding& finding : findings) advise_exclusion(finding, node_count);
  diagnosis.exclude = nodes_to_exclude(findings, node_count);
  return diagnosis;
}

}  // namespace fabric_diag

#include "report/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <unordered_set>

#include "report/inspection.hpp"
#include "report/printable.hpp"
#include "report/timeline.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string pairs_phrase(const Report& report) {
  const Coverage& coverage = report.diagnosis.coverage;
  return fmt::format("{}/{} pairs", readable_count(coverage.pairs_measured),
                     readable_count(coverage.pairs_total));
}

std::string outcome_phrase(const Report& report, const ProbeRun& probe) {
  switch (probe.outcome) {
    case ProbeOutcome::NotRun:
      return "the probe did not run";
    case ProbeOutcome::StartupHang:
      return "the probe hung in start-up";
    case ProbeOutcome::StartupFailure:
      return "the probe failed in start-up";
    case ProbeOutcome::WrongWorld:
      return "the probe's ranks did not find each other";
    case ProbeOutcome::Measured:
      break;
  }
  const std::string what =
      report.diagnosis.coverage.pairs_total > 0 ? pairs_phrase(report) : "probed";
  return reuses_probe(report.evidence) ? what : fmt::format("{} in {:.1f} s", what, probe.seconds);
}

}  // namespace

std::vector<std::string> reported_nodes(const Evidence& evidence) {
  if (!evidence.step.nodes.empty()) return evidence.step.nodes;
  std::vector<std::string> names;
  std::unordered_set<std::string_view> seen;
  const auto add = [&](const std::string& name) {
    if (seen.insert(name).second) names.push_back(name);
  };
  for (const NodeSnapshot& node : evidence.nodes) add(node.name);
  if (evidence.probe) {
    for (const Endpoint& endpoint : evidence.probe->timings.endpoints) add(endpoint.host);
  }
  return names;
}

bool has_timings(const Evidence& evidence) {
  return evidence.probe && !evidence.probe->timings.pairs.empty();
}

bool reuses_probe(const Evidence& evidence) {
  return evidence.probe && evidence.probe->step != evidence.step.id;
}

std::string verdict_word(Verdict verdict) {
  std::string word(name_of(verdict));
  for (char& c : word) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return word;
}

std::string mpi_in_use(const Evidence& evidence) {
  if (evidence.nodes.empty()) return "";
  if (const NodeSnapshot* with_nccl = node_with_nccl(evidence.nodes)) {
    const RankRecord* rank =
        evidence.probe && !evidence.probe->ranks.empty() ? &evidence.probe->ranks.front() : nullptr;
    return join_filled({std::string(messenger_of(*with_nccl)),
                        rank != nullptr && rank->greeting ? rank->greeting->library_version : ""},
                       " ");
  }
  const NodeSnapshot& node = evidence.nodes.front();
  const SoftwareProfile* profile = profile_of(evidence, node);
  if (profile != nullptr && !profile->mpi_version.empty()) return profile->mpi_version;
  return node.mpi.family == MpiFamily::Unknown ? "" : std::string(name_of(node.mpi.family));
}

std::string probe_phrase(const Report& report) {
  const Evidence& evidence = report.evidence;
  if (evidence.step.kind == StepKind::Inspect) return activity_phrase(report);
  if (evidence.step.kind == StepKind::Table) return pairs_phrase(report) + " from a saved table";
  if (!evidence.probe) {
    if (!evidence.step.probed_in_step.empty()) {
      return "probed in step " + evidence.step.probed_in_step;
    }
    if (evidence.step.request.mode == Mode::Probe) return "nothing measured";
    return evidence.step.request.watch ? "" : "snapshot only, no traffic sent";
  }
  const auto& age = evidence.step.probe_age_seconds;
  return outcome_phrase(report, *evidence.probe) +
         (reuses_probe(evidence) ? framed(", from step ", evidence.probe->step) : "") +
         (age ? fmt::format(", {:.0f} s ago", *age) : "");
}

std::string speed_phrase(double bandwidth_MBps, double latency_us) {
  return join_filled({bandwidth_MBps > 0 ? readable_number(bandwidth_MBps) + " MB/s" : "",
                      latency_us > 0 ? readable_number(latency_us) + " us" : ""},
                     ", ");
}

std::string circumstances(const Report& report) {
  const auto& container = report.evidence.step.container;
  if (is_unseen(container)) return "outside the job's container";
  const std::string place = container ? "in the job's container" : "";
  const std::string stack =
      join_filled({mpi_in_use(report.evidence), report.diagnosis.transport.summary}, ", ");
  return join_filled({place, stack, probe_phrase(report), watch_phrase(report.evidence)}, "; ");
}

std::string step_phrase(const StepInfo& step) {
  if (step.job.id.empty()) return "";
  return "job " + step.job.id + framed(", step ", step.id);
}

std::string brief_hosts(const std::vector<std::string>& hosts) {
  constexpr std::size_t kLongestList = 100;
  std::string folded = fold_hosts(hosts);
  if (folded.size() <= kLongestList) return folded;
  return fmt::format("{} ({})", clipped(folded, kLongestList), counted(hosts.size(), "node"));
}

std::string few_hosts_or_count(const std::vector<std::string>& hosts) {
  constexpr std::size_t kFew = 6;
  return hosts.size() <= kFew ? fold_hosts(hosts) : readable_count(hosts.size()) + " nodes";
}

std::string finding_hosts(const Finding& finding) {
  return finding.nodes.size() == 2 ? join(finding.nodes, ", ") : brief_hosts(finding.nodes);
}

std::string exclude_option(const Diagnosis& diagnosis) {
  if (diagnosis.exclude.empty()) return "";
  return "--exclude=" + shell_quote(fold_hosts(diagnosis.exclude));
}

std::string readable_count(std::uint64_t count) {
  return count < 1000 ? std::to_string(count) : readable_number(static_cast<double>(count));
}

std::string join_filled(std::vector<std::string> parts, std::string_view separator) {
  parts.erase(std::remove(parts.begin(), parts.end(), ""), parts.end());
  return join(parts, separator);
}

std::string framed(std::string_view before, std::string_view value, std::string_view after) {
  return value.empty() ? "" : fmt::format("{}{}{}", before, value, after);
}

}  // namespace fabric_diag

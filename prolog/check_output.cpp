#include "prolog/check_output.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/metrics.hpp"
#include "report/printable.hpp"
#include "report/render.hpp"
#include "stack/hardware.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string headline_of(const NodeCheck& check) {
  if (check.verdict == Verdict::Incomplete) return printable_line(check.node.problems.at(0));
  if (check.verdict != Verdict::Ok) return finding_line(check.findings.at(0));
  std::vector<std::string> ports;
  for (const NamedPort& port : active_ports(check.node)) {
    ports.push_back(fmt::format("{} at {}", port.name, rate_text(*port.port)));
  }
  return fmt::format("{} ({})", check.node.name,
                     ports.empty() ? "no active RDMA port" : join(ports, ", "));
}

}  // namespace

std::string finding_line(const Finding& finding) {
  return printable_line(fmt::format("{}: {}", name_of(finding.id), finding.summary));
}

std::string check_text(const NodeCheck& check) {
  std::string verdict(name_of(check.verdict));
  std::transform(verdict.begin(), verdict.end(), verdict.begin(), ::toupper);
  std::string text = fmt::format("fabric-diag: {} {}\n", verdict, headline_of(check));
  const bool headline_is_finding =
      check.verdict == Verdict::Warning || check.verdict == Verdict::Fault;
  for (const Finding& finding : check.findings) {
    if (!headline_is_finding || &finding != &check.findings.front()) {
      text += fmt::format("  {} {}\n", name_of(finding.severity), finding_line(finding));
    }
    for (const std::string& line : finding.evidence) text += "    " + printable_line(line) + "\n";
  }
  const std::vector<std::string>& problems = check.node.problems;
  for (std::size_t i = check.verdict == Verdict::Incomplete ? 1 : 0; i < problems.size(); ++i) {
    text += "  failed: " + printable_line(problems[i]) + "\n";
  }
  for (const std::string& remark : check.remarks) text += "  " + printable_line(remark) + "\n";
  return text;
}

Report check_report(const NodeCheck& check) {
  Report report;
  report.evidence.step.id = "check";
  report.evidence.step.kind = StepKind::Run;
  report.evidence.step.nodes = {check.node.name};
  report.evidence.nodes = {check.node};
  report.diagnosis.verdict = check.verdict;
  report.diagnosis.findings = check.findings;
  return report;
}

std::string check_json(const NodeCheck& check) { return render_json(check_report(check)); }

std::string prometheus_text(const NodeCheck& check, std::time_t now) {
  Samples findings;
  for (const Finding& finding : check.findings) {
    ++findings[metric_label("id", name_of(finding.id)) + "," +
               metric_label("severity", name_of(finding.severity))];
  }
  Samples active;
  Samples rates;
  for (const NamedPort& port : all_ports(check.node)) {
    active[metric_label("port", port.name)] = port.active() ? 1 : 0;
    rates[metric_label("port", port.name)] = port.port->rate_Gbps * 1e9 / 8;
  }
  Samples errors;
  for (const auto& [device, counters] : check.counters.errors) {
    for (const auto& [name, count] : counters) {
      errors[metric_label("device", device) + "," + metric_label("counter", name)] =
          static_cast<double>(count);
    }
  }
  return metric("check_verdict", "0 ok, 1 warning, 2 fault, 3 incomplete.",
                {{"", exit_code(check.verdict)}}) +
         metric("check_timestamp_seconds", "When the node was last checked.",
                {{"", static_cast<double>(now)}}) +
         metric("findings", "Findings of the last check.", findings) +
         metric("port_active", "Whether the RDMA port is active.", active) +
         metric("port_rate_bytes_per_second", "The rate of the RDMA port.", rates) +
         metric("link_errors_total", "Errors that a healthy link never counts.", errors);
}

}  // namespace fabric_diag

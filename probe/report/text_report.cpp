// report.txt: the whole account, for a pager or a mailing list.
#include <fmt/core.h>

#include <algorithm>

#include "report/attachments.hpp"
#include "report/gpus.hpp"
#include "report/inspection.hpp"
#include "report/printable.hpp"
#include "report/render.hpp"
#include "report/sections.hpp"
#include "report/timeline.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kValueColumn = 25;
constexpr std::size_t kMostGroupsInText = 12;
constexpr std::size_t kLongestValueInText = 16 << 10;

// Later lines start at `column` too, so no value can pass for a heading or a finding.
std::string hanging(std::string_view text, std::size_t column) {
  std::string lines;
  for (const char c : trim(text)) {
    lines += c;
    if (c == '\n') lines.append(column, ' ');
  }
  return lines;
}

std::string text_row(std::string_view label, std::string_view value) {
  std::string row = "  " + printable_line(label);
  row += row.size() + 2 > kValueColumn ? "\n" + std::string(kValueColumn, ' ')
                                       : std::string(kValueColumn - row.size(), ' ');
  return row + hanging(clipped(value, kLongestValueInText), kValueColumn) + "\n";
}

std::string groups_text(const Property& property) {
  if (!property.differs()) return property.groups.at(0).value.value_or("");
  std::string text;
  for (std::size_t i = 0; i < std::min(property.groups.size(), kMostGroupsInText); ++i) {
    const auto& [value, nodes] = property.groups[i];
    const bool is_majority = i == 0 && nodes.size() > property.groups[1].nodes.size();
    text += fmt::format("{}:{}{}\n", is_majority ? few_hosts_or_count(nodes) : brief_hosts(nodes),
                        value && contains(*value, "\n") ? "\n  " : " ",
                        hanging(value.value_or("(none)"), 2));
  }
  if (property.groups.size() > kMostGroupsInText) {
    text +=
        fmt::format("and {} more", counted(property.groups.size() - kMostGroupsInText, "value"));
  }
  return text;
}

std::string text_rows(const Properties& properties) {
  std::string rows;
  for (const Property& property : properties)
    rows += text_row(property.name, groups_text(property));
  return rows;
}

std::string text_section(std::string_view title, std::string_view body) {
  return framed(fmt::format("\n{}\n{}\n", title, std::string(title.size(), '-')), body);
}

std::string findings_text(const Report& report) {
  const Diagnosis& diagnosis = report.diagnosis;
  std::string text;
  for (const Finding& finding : diagnosis.findings) {
    text += fmt::format("\n{} {}: {}\n", name_of(finding.severity), name_of(finding.id),
                        printable_line(finding.summary));
    text += framed("  nodes: ", printable_line(finding_hosts(finding)), "\n");
    for (const std::string& line : finding.evidence) text += framed("  - ", hanging(line, 4), "\n");
    text += framed("  next: ", hanging(finding.advice, 8), "\n");
  }
  if (text.empty()) text = "\nNo findings.\n";
  return text + framed("\nTo avoid these nodes: ", printable_line(exclude_option(diagnosis)),
                       "\n" + framed("", alias_reminder(report), "\n"));
}

std::string kinds_text(const Evidence& evidence) {
  const auto nodes = nodes_by_topology(evidence);
  std::string rows;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Topology& topology = evidence.topologies[i];
    std::string lines = framed("", brief_hosts(snapshot_names(nodes[i])), ": ") +
                        topology_phrase(topology) + framed(" (", topology_file(evidence, i), ")");
    for (const DevicePlace& device : topology.devices) {
      lines += fmt::format("\n{} ({}): {}", device.name, name_of(device.role),
                           device.package < 0
                               ? "equally near to all sockets"
                               : fmt::format("socket {}, CPUs {}", device.package, device.cpus));
      lines += framed("; ", nearest_adapters_phrase(device));
    }
    rows += text_row(fmt::format("kind {}", i + 1), lines);
  }
  return rows;
}

std::string tools_text(const Evidence& evidence) {
  const auto nodes = nodes_by_profile(evidence);
  std::string rows;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes.size() > 1) rows += text_row("for", brief_hosts(snapshot_names(nodes[i])));
    for (const ToolRun& tool : evidence.profiles[i].tools) {
      rows += text_row(tool.name, tool_phrase(tool) + framed(": ", tool_file(evidence, i, tool)));
    }
  }
  return rows;
}

std::string variables_text(const Properties& variables) {
  std::string lines;
  for (const Property& variable : variables) {
    lines +=
        fmt::format("  {}={}\n", printable_line(variable.name), hanging(groups_text(variable), 4));
  }
  return lines;
}

}  // namespace

std::string render_text(const Report& report) {
  const Evidence& evidence = report.evidence;
  const NodeComparison nodes = compare_nodes(evidence);
  std::string differences = text_rows(all_differences(nodes));
  if (differences.empty() && evidence.nodes.size() > 1) differences = "  Nothing.\n";

  std::string text = fmt::format(
      "fabric-diag: {} on {} ({})\n", verdict_word(report.diagnosis.verdict),
      counted(reported_nodes(evidence).size(), "node"), printable_line(circumstances(report)));
  text += findings_text(report);
  text += text_section("Timeline", text_rows(watch_facts(evidence)));
  text += text_section("The running job", text_rows(inspection_facts(report)));
  text += text_section("Transport", text_rows(transport_facts(report)));
  text += text_section("Timings", text_rows(timing_facts(report)));
  text += text_section("Probe", text_rows(probe_facts(evidence)));
  text += text_section("Software", text_rows(shared(nodes.software)));
  text += text_section("Commands", text_rows(command_facts(evidence.step)));
  text += text_section("What differs between nodes", differences);
  text += text_section("Network on every node", text_rows(shared(nodes.network)));
  text += text_section("System on every node", text_rows(shared(nodes.system)));
  text += text_section("Kinds of node", kinds_text(evidence));
  text += text_section("Tools", tools_text(evidence));
  text += text_section("Job", text_rows(step_facts(evidence)));
  text += text_section("Environment on every node", variables_text(shared(nodes.variables)));
  text += text_section("Messages during the probe", text_rows(message_facts(evidence)));
  return printable(text);
}

}  // namespace fabric_diag

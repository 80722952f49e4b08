// report.html. Only the heat maps and the search box need its script.
#include <algorithm>

#include "report/attachments.hpp"
#include "report/html_parts.hpp"
#include "report/inspection.hpp"
#include "report/page_files.hpp"
#include "report/printable.hpp"
#include "report/render.hpp"
#include "report/sections.hpp"
#include "report/timeline.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string page_title(const Report& report) {
  const Findings& findings = report.diagnosis.findings;
  const auto count = [&](Severity severity, std::string_view noun) {
    const auto found = std::count_if(findings.begin(), findings.end(),
                                     [&](const auto& one) { return one.severity == severity; });
    return found == 0 ? "" : counted(static_cast<std::uint64_t>(found), noun);
  };
  const std::size_t node_count = reported_nodes(report.evidence).size();
  const std::string nodes = readable_count(node_count) + (node_count == 1 ? " node" : " nodes");
  const std::string problems =
      join_filled({count(Severity::Fault, "fault"), count(Severity::Warning, "warning")}, " and ");
  if (!problems.empty()) return fmt::format("{} in a check of {}", problems, nodes);
  if (report.diagnosis.verdict == Verdict::Ok) return "Nothing wrong found on " + nodes;
  return fmt::format("The check of {} did not finish", nodes);
}

// The rules put commands between backticks.
Html html_prose(std::string_view text) {
  Html prose;
  while (true) {
    const std::size_t open = text.find('`');
    const std::size_t close = open == std::string_view::npos ? open : text.find('`', open + 1);
    if (close == std::string_view::npos) return html("{}{}", prose, text);
    prose +=
        html("{}<code>{}</code>", text.substr(0, open), text.substr(open + 1, close - open - 1));
    text.remove_prefix(close + 1);
  }
}

Html html_finding(const Finding& finding) {
  Html evidence;
  for (const std::string& line : finding.evidence)
    evidence += html("<li>{}</li>", html_prose(line));
  return html(
      "<article class=\"card finding {0}\"><div><code class=id>{1}</code> <small>{0}{2}</small>"
      "</div><div><h3>{3}</h3>{4}{5}</div></article>\n",
      name_of(finding.severity), name_of(finding.id), framed(": ", finding_hosts(finding)),
      html_prose(finding.summary), html_if_any("<ul>{}</ul>", evidence),
      html_if_any("<p class=next><b>Next:</b> {}</p>", html_prose(finding.advice)));
}

Html html_findings(const Report& report) {
  const Diagnosis& diagnosis = report.diagnosis;
  constexpr std::size_t kMostUnfolded = 12;
  Html problems;
  Html notes;
  Html folded;
  for (std::size_t i = 0; i < diagnosis.findings.size(); ++i) {
    const Finding& finding = diagnosis.findings[i];
    Html& place = i >= kMostUnfolded                   ? folded
                  : finding.severity == Severity::Note ? notes
                                                       : problems;
    place += html_finding(finding);
  }
  return html(
      "<section id=findings>\n{}{}{}{}</section>\n", problems,
      html_if_any(
          "<p class=exclude>To avoid these nodes: <code>{1}</code> <small>{0}</small></p>\n",
          alias_reminder(report), exclude_option(diagnosis)),
      notes,
      html_if_any("<details class=more><summary>{} more</summary>\n{}</details>\n",
                  diagnosis.findings.size() - kMostUnfolded, folded));
}

// `room` is what is left of the page's allowance for output. The files beside it have it all.
Html html_tool(const ToolRun& tool, const std::string& file, std::size_t& room) {
  const Html title = html("<code>{}</code> <small>{}</small>",
                          tool.command.empty() ? tool.name : tool.command, tool_phrase(tool));
  if (file.empty()) return html("<p class=tool>{}</p>\n", title);
  const std::string shown = clipped(tool.output, room);
  const bool whole = tool.output.size() <= room;
  room -= std::min(room, tool.output.size());
  return html("<details class=tool><summary>{}</summary><pre>{}</pre>{}</details>\n", title, shown,
              whole ? Html() : html("<small>{} has the rest.</small>", file));
}

Html html_tools(const Evidence& evidence) {
  std::size_t room = 1 << 20;
  const auto nodes = nodes_by_profile(evidence);
  Html cards;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Html tools;
    for (const ToolRun& tool : evidence.profiles[i].tools) {
      tools += html_tool(tool, tool_file(evidence, i, tool), room);
    }
    cards += html_card(nodes.size() > 1 ? brief_hosts(snapshot_names(nodes[i])) : "", tools);
  }
  return cards;
}

Html html_environment(const Properties& variables) {
  if (variables.empty()) return {};
  return html(
      "<input id=search type=search placeholder=\"Search names and values\" "
      "aria-label=\"Search the environment\" hidden><small id=matches>{}</small>{}",
      counted(variables.size(), "variable"),
      html_card("", html_facts(variables, "code code-names")));
}

Html html_differences(const Evidence& evidence, const NodeComparison& nodes) {
  if (evidence.nodes.size() < 2) return {};
  const Html table = html_facts(all_differences(nodes));
  return html_card(
      "", table.empty()
              ? html("Nothing: software, network, limits and settings are the same on every node.")
              : table);
}

Html html_columns(Html first, const Html& second) {
  first += second;
  return html_if_any("<div class=columns>{}</div>\n", first);
}

struct PageSections {
  Html links;
  Html body;

  void add(std::string_view id, std::string_view link, std::string_view title,
           const std::vector<Html>& parts) {
    Html content;
    for (const Html& part : parts) content += part;
    if (content.empty()) return;
    links += html("<a href=#{}>{}</a> ", id, link);
    body += html("<section id={}><h2>{}</h2>\n{}</section>\n", id, title, content);
  }
};

PageSections page_sections(const Report& report, const Html& maps) {
  const Evidence& evidence = report.evidence;
  const NodeComparison nodes = compare_nodes(evidence);
  const auto card = [](std::string_view title, const Properties& facts, const char* classes = "") {
    return html_card(title, html_facts(facts, classes));
  };
  PageSections sections;
  sections.add("timeline", "Timeline", "Timeline",
               {html_timeline(report), card("", watch_facts(evidence))});
  sections.add("ranks", "Ranks", "The running job", {card("", inspection_facts(report))});
  sections.add("fabric", "Fabric", "Fabric", {html_wiring(report)});
  sections.add("timings", "Timings", "Timings", {maps, card("", timing_facts(report))});
  sections.add("transport", "Transport", "Transport", {card("", transport_facts(report))});
  sections.add("probe", "Probe", "What the probe saw",
               {card("", probe_facts(evidence)), card("", message_facts(evidence), "code")});
  sections.add("differences", "Differences", "What differs between nodes",
               {html_differences(evidence, nodes)});
  sections.add(
      "nodes", "Nodes", "Nodes",
      {html_node_kinds(report), html_columns(card("Network on every node", shared(nodes.network)),
                                             card("System on every node", shared(nodes.system)))});
  sections.add("software", "Software", "Software",
               {card("", shared(nodes.software), "code"),
                card("Commands", command_facts(evidence.step), "code")});
  sections.add("environment", "Environment", "Environment", {html_environment(nodes.variables)});
  sections.add("tools", "Tools", "Tool output", {html_tools(evidence)});
  if (evidence.step.kind != StepKind::Table) {
    sections.add("job", "Job", "Job", {card("", step_facts(evidence))});
  }
  return sections;
}

}  // namespace

std::string render_html(const Report& report) {
  const StepInfo& step = report.evidence.step;
  const Verdict verdict = report.diagnosis.verdict;
  const HtmlMaps maps = html_maps(report);
  const PageSections sections = page_sections(report, maps.figures);

  Html body = html("<div class=masthead><b>fabric-diag</b> {}{}<nav>{}</nav></div>\n",
                   html_if_any("<span>{}</span> ", step_phrase(step)),
                   html_if_any("<time>{}</time>", step.started), sections.links);
  body += html_heading(name_of(verdict), verdict_word(verdict), page_title(report),
                       circumstances(report));
  body += html_path(report);
  body += html_findings(report);
  body += sections.body;
  body += maps.data;
  return html_page(
      fmt::format("{}{} - fabric-diag", verdict_word(verdict), framed(": ", step_phrase(step))),
      body, page::kReportCss,
      fmt::format("{}{}{}", page::kScaleJs, page::kChartJs, page::kReportJs));
}

}  // namespace fabric_diag

#include "report/attachments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "report/printable.hpp"
#include "report/render.hpp"
#include "report/timeline.hpp"
#include "report/wording.hpp"

namespace fabric_diag {
namespace {

template <class Part>
std::vector<std::vector<const NodeSnapshot*>> nodes_by_key(const Evidence& evidence,
                                                           const std::vector<Part>& parts,
                                                           std::string NodeSnapshot::*key) {
  std::unordered_map<std::string_view, std::size_t> place;
  for (std::size_t i = 0; i < parts.size(); ++i) place.emplace(parts[i].key, i);
  std::vector<std::vector<const NodeSnapshot*>> nodes(parts.size());
  for (const NodeSnapshot& node : evidence.nodes) {
    const auto found = place.find(node.*key);
    if (found != place.end()) nodes[found->second].push_back(&node);
  }
  return nodes;
}

}  // namespace

std::string table_file(const Evidence& evidence) {
  if (!evidence.probe || !has_timings(evidence) || evidence.step.kind == StepKind::Table) return "";
  if (!reuses_probe(evidence)) return kTableFile;
  return fmt::format("../step-{}/{}", evidence.probe->step, kTableFile);
}

std::string topology_file(const Evidence& evidence, std::size_t topology) {
  if (evidence.topologies.at(topology).xml.empty()) return "";
  return fmt::format("topology-{}.xml", topology + 1);
}

std::string tool_file(const Evidence& evidence, std::size_t profile, const ToolRun& tool) {
  if (tool.output.empty() || tool.status == ToolStatus::Missing) return "";
  std::string name = tool.name;
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  if (evidence.profiles.size() > 1) name += fmt::format("-{}", profile + 1);
  return name + ".txt";
}

std::vector<std::vector<const NodeSnapshot*>> nodes_by_topology(const Evidence& evidence) {
  return nodes_by_key(evidence, evidence.topologies, &NodeSnapshot::kind);
}

std::vector<std::vector<const NodeSnapshot*>> nodes_by_profile(const Evidence& evidence) {
  return nodes_by_key(evidence, evidence.profiles, &NodeSnapshot::profile);
}

std::vector<std::string> snapshot_names(const std::vector<const NodeSnapshot*>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const NodeSnapshot* node : nodes) names.push_back(node->name);
  return names;
}

std::vector<PublicFile> public_files(const Report& report) {
  const Evidence& evidence = report.evidence;
  std::vector<PublicFile> files;
  if (has_timings(evidence) && !reuses_probe(evidence)) {
    files.push_back({kTableFile, render_tsv(report)});
  }
  for (std::size_t i = 0; i < evidence.topologies.size(); ++i) {
    const std::string name = topology_file(evidence, i);
    if (!name.empty()) files.push_back({name, evidence.topologies[i].xml});
  }
  for (std::size_t i = 0; i < evidence.profiles.size(); ++i) {
    for (const ToolRun& tool : evidence.profiles[i].tools) {
      const std::string name = tool_file(evidence, i, tool);
      if (!name.empty()) files.push_back({name, printable(tool.output)});
    }
  }
  if (has_chart(evidence)) files.push_back({kTimelineFile, render_timeline(*evidence.timeline)});
  files.push_back({"report.txt", render_text(report)});
  files.push_back({"report.html", render_html(report)});
  files.push_back({"report.json", render_json(report)});
  return files;
}

}  // namespace fabric_diag

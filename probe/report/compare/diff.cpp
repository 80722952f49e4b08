#include "report/compare/diff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <utility>

#include "model/aliases.hpp"
#include "report/groups.hpp"
#include "report/wording.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

enum class DiffSection {
  Result,
  Transport,
  Modules,
  Variables,
  Settings,
  Versions,
  Placement,
  System
};
FD_NAMES(DiffSection, "result", "transport", "modules", "variables", "settings files", "versions",
         "placement", "system")

using StepFacts = std::map<std::pair<DiffSection, std::string>, std::string>;

void add_fact(StepFacts& facts, DiffSection section, const std::string& name, std::string value) {
  if (!value.empty()) facts[{section, name}] = std::move(value);
}

// Without the number of nodes that have each value, so that a larger job is not changed throughout.
std::string distinct_values(const Property& property) {
  std::set<std::string> values;
  for (const NodeGroup& group : property.groups) values.insert(group.value.value_or("none"));
  return join({values.begin(), values.end()}, " | ");
}

void add_properties(StepFacts& facts, DiffSection section, const Properties& properties) {
  for (const Property& property : properties) {
    facts[{section, property.name}] = distinct_values(property);
  }
}

void add_result_facts(const Diagnosis& diagnosis, StepFacts& facts) {
  add_fact(facts, DiffSection::Result, "verdict", std::string(name_of(diagnosis.verdict)));
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity == Severity::Note) continue;
    // Its summary has timings, which are never the same twice.
    std::string& fact = facts[{DiffSection::Result, std::string(name_of(finding.id))}];
    fact += fmt::format("{}{}{}", fact.empty() ? "" : "\n", name_of(finding.severity),
                        framed(" on ", finding_hosts(finding)));
  }
}

void add_transport_facts(const Transport& transport, StepFacts& facts) {
  add_fact(facts, DiffSection::Transport, "devices", join(transport.devices, ","));
  std::map<std::string, std::set<std::string>> words;
  for (const Route& route : transport.routes) words["wire"].emplace(name_of(route.wire));
  for (const LibraryWord& word : transport.library) words[word.name].insert(word.value);
  for (const auto& [name, values] : words) {
    add_fact(facts, DiffSection::Transport, name, join({values.begin(), values.end()}, ", "));
  }
}

void add_placement_facts(const Evidence& evidence, bool same_names, StepFacts& facts) {
  const auto add = [&](const std::string& name, std::string value) {
    add_fact(facts, DiffSection::Placement, name, std::move(value));
  };
  const StepInfo& step = evidence.step;
  const std::vector<std::string> nodes = reported_nodes(evidence);
  add("node count", std::to_string(nodes.size()));
  add("tasks", step.kind == StepKind::Srun && step.tasks > 0 ? std::to_string(step.tasks) : "");
  add("started by", std::string(name_of(step.kind)) + framed(" --mpi=", step.mpi_type));
  std::set<std::string> leaves;
  for (const NodeSnapshot& node : evidence.nodes) {
    if (!node.switches.empty()) leaves.insert(node.switches.back());
  }
  add("leaf switches", leaves.empty() ? "" : std::to_string(leaves.size()));
  if (same_names) {
    add("nodes", fold_hosts(nodes));
    add("partition", step.job.partition);
  }
}

void add_node_facts(Evidence evidence, StepFacts& facts) {
  PropertyGrouper modules;
  PropertyGrouper settings;
  for (NodeSnapshot& node : evidence.nodes) {
    modules.start_node(node.name);
    for (const std::string& module : node.modules) {
      modules.set(module.substr(0, module.find('/')), module);
    }
    settings.start_node(node.name);
    for (const SettingsFile& file : std::exchange(node.settings_files, {})) {
      for (const auto& [key, value] : file.values) settings.set(key + " in " + file.path, value);
    }
    // Only an application's snapshot knows where a limit came from.
    node.limits.for_each_field(
        [](std::string_view, Limit& limit) { limit.origin = LimitOrigin::Unknown; });
  }
  add_properties(facts, DiffSection::Modules, modules.finish());
  add_properties(facts, DiffSection::Settings, settings.finish());

  const NodeComparison nodes = compare_nodes(evidence);
  for (const Property& property : nodes.variables) {
    if (!is_identity_variable(property.name))
      add_properties(facts, DiffSection::Variables, {property});
  }
  add_properties(facts, DiffSection::Versions, nodes.software);
  add_properties(facts, DiffSection::System, nodes.system);
  add_properties(facts, DiffSection::System, nodes.network);
  const auto move_fact = [&](const StepFacts::key_type& from, const StepFacts::key_type& to) {
    auto fact = facts.extract(from);
    if (!fact) return;
    fact.key() = to;
    facts.insert(std::move(fact));
  };
  move_fact({DiffSection::System, "binding"}, {DiffSection::Placement, "binding"});
  move_fact({DiffSection::Versions, "modules"}, {DiffSection::Modules, "load order"});
}

// "/gpfs/dir/user/lib" for "/gpfs/dir3/user1/lib".
std::string without_alias_numbers(const std::string& text) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  std::string plain;
  for (auto at = text.begin(); at != text.end();) {
    const auto start = std::find_if(at, text.end(), is_letter);
    const auto end = std::find_if_not(start, text.end(), is_letter);
    plain.append(at, end);
    const bool is_alias = enum_named<AliasKind>(std::string(start, end)).has_value();
    at = is_alias ? std::find_if_not(end, text.end(), is_digit) : end;
  }
  return plain;
}

class Differ {
 public:
  explicit Differ(bool same_names) : same_names_(same_names) {}

  std::optional<Change> compare(Change change) const {
    if (!change.a || !change.b) return change;
    const bool is_path = ends_with(change.name, "PATH") && !contains(*change.a + *change.b, " | ");
    if (!is_path && !contains(*change.a + *change.b, "\n")) {
      return key_of(*change.a) == key_of(*change.b) ? std::nullopt : std::optional(change);
    }
    const std::vector<std::string> a = split(*change.a, is_path ? ":" : "\n");
    const std::vector<std::string> b = split(*change.b, is_path ? ":" : "\n");
    if (keys_of(a) == keys_of(b)) return std::nullopt;
    change.removed = missing_from(b, a);
    change.added = missing_from(a, b);
    return change;
  }

 private:
  std::string key_of(const std::string& value) const {
    return same_names_ ? value : without_alias_numbers(value);
  }

  // Launchers and login scripts repeat folders, which changes nothing.
  std::vector<std::string> keys_of(const std::vector<std::string>& items) const {
    std::vector<std::string> keys;
    for (const std::string& item : items) {
      if (!is_one_of(key_of(item), keys)) keys.push_back(key_of(item));
    }
    return keys;
  }

  std::vector<std::string> missing_from(const std::vector<std::string>& list,
                                        const std::vector<std::string>& items) const {
    const std::vector<std::string> keys = keys_of(list);
    std::vector<std::string> missing;
    for (const std::string& item : items) {
      if (!is_one_of(key_of(item), keys) && !is_one_of(item, missing)) missing.push_back(item);
    }
    return missing;
  }

  bool same_names_;
};

std::vector<Change> changes_between(const StepFacts& a, const StepFacts& b, bool same_names) {
  std::map<StepFacts::key_type, Change> both;
  for (const auto& [key, value] : a) both[key].a = value;
  for (const auto& [key, value] : b) both[key].b = value;
  std::vector<Change> changes;
  for (auto& [key, values] : both) {
    values.section = name_of(key.first);
    values.name = key.second;
    const std::optional<Change> change = Differ(same_names).compare(values);
    // Each module that came or went has its own line.
    const bool only_order =
        change && change->added && change->added->empty() && change->removed->empty();
    if (change && (key.second != "load order" || only_order)) changes.push_back(*change);
  }
  return changes;
}

void add_timing(const char* name, const char* unit, float a, float b, Diff& diff) {
  if (a <= 0 && b <= 0) return;
  TimingChange& timing = diff.timings.emplace_back();
  timing.name = name;
  timing.unit = unit;
  if (a > 0) timing.a = a;
  if (b > 0) timing.b = b;
  if (a > 0 && b > 0) timing.change_percent = 100 * (b / a - 1);
}

DiffSide side_of(const Report& report) {
  const StepInfo& step = report.evidence.step;
  return {step.job.id, step.id, step.started, report.diagnosis.verdict};
}

}  // namespace

Diff compare_reports(const Report& a, const Report& b, bool same_names) {
  Diff diff{side_of(a), side_of(b), {}, {}, {}};
  const Diagnosis& before = a.diagnosis;
  const Diagnosis& after = b.diagnosis;
  add_timing("median latency", "us", before.median_latency_us, after.median_latency_us, diff);
  add_timing("median bandwidth", "MB/s", before.median_bandwidth_MBps, after.median_bandwidth_MBps,
             diff);

  // What one step did not record has not changed.
  const bool both_probed = a.evidence.probe && b.evidence.probe;
  const bool both_seen = !a.evidence.nodes.empty() && !b.evidence.nodes.empty();
  const auto facts_of = [&](const Report& report) {
    StepFacts facts;
    add_result_facts(report.diagnosis, facts);
    if (both_probed) add_transport_facts(report.diagnosis.transport, facts);
    add_placement_facts(report.evidence, same_names, facts);
    if (both_seen) add_node_facts(report.evidence, facts);
    return facts;
  };
  diff.changes = changes_between(facts_of(a), facts_of(b), same_names);

  if (both_probed) {
    diff.notes.emplace_back("Each timing is from one run. `fabric-diag sweep` measures the noise.");
  } else {
    diff.notes.emplace_back("Transport and timings are compared only when both steps were probed.");
  }
  if (!both_seen) diff.notes.emplace_back("One step has no snapshot, so its settings are unknown.");
  if (!same_names) {
    diff.notes.emplace_back(
        "Each job has its own aliases, so a change of nodes or of a private folder does not show.");
  }
  return diff;
}

}  // namespace fabric_diag

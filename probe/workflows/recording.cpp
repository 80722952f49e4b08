#include "workflows/recording.hpp"

#include <fmt/core.h>

#include <set>

#include "diagnose/timings/cable_routes.hpp"
#include "diagnose/timings/comparison.hpp"
#include "diagnose/timings/kinds.hpp"
#include "report/printable.hpp"
#include "report/wording.hpp"
#include "stack/hardware.hpp"
#include "store/spool.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "support/utc.hpp"

namespace fabric_diag {
namespace {

// In a larger job, only blamed nodes come with their GUIDs and counters.
constexpr std::size_t kMostDetailedNodes = 128;
// Where more cables fit a finding, it says too little of each.
constexpr std::size_t kMostCablesThatFit = 4;

using Figures = std::map<std::string, double>;

std::string record_text(std::string_view text) {
  return clipped(printable_line(text), kLongestRecordedText - 3);
}

double four_digits(double value) { return parse_number(fmt::format("{:.4g}", value)).value_or(0); }

bool is_timed_between_nodes(const TimingTable& table, const PairTiming& pair) {
  return pair.status == PairStatus::Ok && pair.bandwidth_MBps > 0 &&
         table.endpoints[pair.src].host != table.endpoints[pair.dst].host;
}

// The upper quartile, so that a node does not answer for its slow partners.
Figures node_figures(const TimingTable& table) {
  std::map<std::string, std::array<std::vector<float>, 2>> by_host;
  std::vector<std::array<std::vector<float>, 2>*> by_endpoint;
  by_endpoint.reserve(table.endpoints.size());
  for (const Endpoint& end : table.endpoints) by_endpoint.push_back(&by_host[end.host]);
  for (const PairTiming& pair : table.pairs) {
    if (!is_timed_between_nodes(table, pair)) continue;
    (*by_endpoint[pair.src])[0].push_back(pair.bandwidth_MBps);
    (*by_endpoint[pair.dst])[1].push_back(pair.bandwidth_MBps);
  }
  Figures figures;
  for (auto& [host, ways] : by_host)
    figures[host] = four_digits(std::min(quantile(ways[0], 0.75), quantile(ways[1], 0.75)));
  return figures;
}

std::string uplinks_name(const std::string& switch_name) { return "uplinks of " + switch_name; }

// A cable can carry at least what the best pair over it got. Without a map, a leaf switch's uplinks
// count as one.
Figures cable_figures(const TimingTable& table) {
  const Wiring& wiring = table.wiring;
  const CableRoutes routes(wiring);
  std::vector<float> lanes(routes.lane_count());
  std::map<std::string_view, std::array<float, 2>> uplinks;
  for (const PairTiming& pair : table.pairs) {
    if (!is_timed_between_nodes(table, pair)) continue;
    const auto raise = [&](float& best) { best = std::max(best, pair.bandwidth_MBps); };
    routes.along(pair.src, pair.dst, [&](std::uint32_t lane) { raise(lanes[lane]); });
    const Lines& from = table.endpoints[pair.src].switches;
    const Lines& to = table.endpoints[pair.dst].switches;
    if (!routes.empty() || from.empty() || to.empty() || from.back() == to.back()) continue;
    raise(uplinks[from.back()][0]);
    raise(uplinks[to.back()][1]);
  }
  Figures figures;
  for (std::size_t lane = 0; lane < lanes.size(); lane += 2) {
    const Cable& cable = wiring.cables[lane / 2];
    const float MBps = least_measured(lanes[lane], lanes[lane + 1]);
    if (MBps == 0) continue;
    figures[cable_name(wiring.switches[cable.from].switch_name, cable.from_port,
                       wiring.switches[cable.to].switch_name, cable.to_port)] = four_digits(MBps);
  }
  for (const auto& [leaf, ways] : uplinks)
    figures[uplinks_name(std::string(leaf))] = four_digits(least_measured(ways[0], ways[1]));
  return figures;
}

Lines cables_blamed_in(const Finding& finding) {
  const std::vector<NamedCable>& links = finding.traffic->cable.links;
  Lines names;
  if (links.size() > kMostCablesThatFit) return names;
  for (const NamedCable& link : links)
    names.push_back(cable_name(link.from_switch, link.from_port, link.to_switch, link.to_port));
  // Without figures of its own it sums up many findings.
  if (!names.empty() || finding.traffic->pairs == 0) return names;
  return {record_text(uplinks_name(finding.switch_name.empty()
                                       ? "the switch of " + fold_hosts(finding.nodes)
                                       : finding.switch_name))};
}

void add_accused(const Finding& finding, const Evidence& evidence, RecordedFinding& recorded) {
  const auto accuse = [&](Accused accused, const Lines& nodes) {
    recorded.accused = nodes.empty() ? Accused::Nobody : accused;
    recorded.nodes = fold_hosts(nodes);
  };
  const std::size_t step_nodes = std::max(evidence.step.nodes.size(), evidence.nodes.size());
  if (finding.blames(Culprit::Cable) || finding.blames(Culprit::Switch)) {
    recorded.cables = cables_blamed_in(finding);
  } else if (finding.blames(Culprit::Pair)) {
    const TrafficFacts& facts = *finding.traffic;
    const bool is_sure = step_nodes > 2 && !facts.may_be_an_end && !facts.is_one_timing;
    if (finding.nodes.size() == 2)
      accuse(is_sure ? Accused::ThePair : Accused::EitherEnd, finding.nodes);
  } else if (step_nodes == 1) {
    // A job is told to avoid no node, having no other. A check is.
    if (is_of_idle_hardware(finding.id) || finding.id == FindingId::LinkErrors ||
        !finding.avoid.empty())
      accuse(Accused::EachNode, finding.nodes);
  } else if (step_nodes == 2 && finding.nodes.size() == 2 &&
             (finding.id == FindingId::UnreachableNode ||
              finding.id == FindingId::UnreachablePair)) {
    accuse(Accused::EitherEnd, finding.nodes);
  } else if (finding.avoid.size() < step_nodes) {
    accuse(Accused::EachNode, finding.avoid);
  }
}

// Names only. A finding that has several settings in its way quotes them as NAME=VALUE.
Lines settings_behind(const Finding& finding, const Evidence& evidence) {
  if (!finding.setting.empty()) return {record_text(finding.setting)};
  const auto node = std::find_if(
      evidence.nodes.begin(), evidence.nodes.end(),
      [&](const auto& one) { return finding.nodes.empty() || one.name == finding.nodes.front(); });
  if (node == evidence.nodes.end()) return {};
  const std::string quotes = " " + join(finding.evidence, " ");
  std::set<std::string> names;
  const auto add_quoted = [&](const auto& values) {
    for (const auto& [name, value] : values) {
      if (names.size() < kMostRecordedSettings && contains(quotes, " " + name + "="))
        names.insert(record_text(name));
    }
  };
  add_quoted(node->environment);
  for (const SettingsFile& file : node->settings_files) add_quoted(file.values);
  return {names.begin(), names.end()};
}

RecordedFinding recorded_finding(const Finding& finding, const Evidence& evidence) {
  RecordedFinding recorded;
  recorded.id = name_of(finding.id);
  recorded.severity = finding.severity;
  if (costs_the_fabric(finding.id)) recorded.settings = settings_behind(finding, evidence);
  if (!counts_against_part(finding.id)) return recorded;
  add_accused(finding, evidence, recorded);
  recorded.device = finding.device;
  recorded.summary = recorded_summary(finding);
  return recorded;
}

bool counts_errors(const std::string& counter) {
  const std::string name = to_lower(counter);
  return contains(name, "err") || contains(name, "crc") || contains(name, "discard") ||
         name == "link_downed";
}

struct SeenAdapter {
  LikeAdapters common;
  std::string guid;
  const Counters* counters = nullptr;
};

// The ports that are in use, and whatever else carried the probe or is blamed.
std::vector<SeenAdapter> adapters_of(const NodeSnapshot& node, const Lines& carriers,
                                     const Lines& blamed) {
  std::vector<SeenAdapter> seen;
  const auto add = [&](const std::string& name, bool is_in_use, SeenAdapter adapter) {
    adapter.common.name = name;
    adapter.common.carried = is_one_of(name, carriers);
    if (is_in_use || adapter.common.carried || is_one_of(name, blamed))
      seen.push_back(std::move(adapter));
  };
  for (const NamedPort& port : all_ports(node)) {
    SeenAdapter adapter{{}, record_text(port.device->node_guid), &port.port->counters};
    adapter.common.model =
        record_text(join_filled({port.device->model, port.device->board_id}, " "));
    adapter.common.firmware = record_text(port.device->firmware);
    add(port.name, port.active() || is_one_of(port.device->name, blamed), std::move(adapter));
  }
  for (const NetInterface& interface : node.interfaces) {
    SeenAdapter adapter{{}, record_text(interface.mac), &interface.counters};
    adapter.common.model = record_text(interface.pci.driver);
    add(interface.name, false, std::move(adapter));
  }
  return seen;
}

class NodeGrouper {
 public:
  NodeGrouper(const Report& report, const std::vector<RecordedFinding>& findings, bool has_figures)
      : is_small_(report.evidence.step.nodes.size() <= kMostDetailedNodes) {
    const Transport& transport = report.diagnosis.transport;
    for (const RecordedFinding& finding : findings) {
      for (const std::string& node : expand_hosts(finding.nodes))
        blamed_[node].push_back(finding.device);
    }
    for (const Route& route : transport.routes) {
      for (const std::string& node : route.nodes) carriers_[node] = route.devices;
    }
    if (!has_figures) return;
    const ProbeRun& probe = *report.evidence.probe;
    figures_ = node_figures(probe.timings);
    for (std::size_t i = 0; i < std::min(transport.rails.size(), probe.rails.size()); ++i) {
      if (transport.rails[i].untested_because.empty())
        rails_[probe.rails[i].device] = node_figures(probe.rails[i].timings);
    }
  }

  void add(const NodeSnapshot& node, bool has_snapshot) {
    const auto blamed = blamed_.find(node.name);
    Lines carriers = carriers_[node.name];
    for (const auto& rail : rails_) carriers.push_back(rail.first);
    std::vector<SeenAdapter> adapters =
        adapters_of(node, carriers, blamed == blamed_.end() ? Lines() : blamed->second);
    NodesAlike common;
    common.hardware = has_snapshot ? hardware_of(node) : "";
    common.kernel = record_text(node.system.kernel);
    common.detailed = has_snapshot && (is_small_ || blamed != blamed_.end());
    std::string key = fmt::format("{} {} {}", common.hardware, common.kernel, common.detailed);
    for (const SeenAdapter& adapter : adapters) {
      const LikeAdapters& like = common.adapters.emplace_back(adapter.common);
      key += fmt::format("\n{} {} {} {}", like.name, like.model, like.firmware, like.carried);
    }
    Gathered& group = groups_[key];
    group.common = std::move(common);
    group.members[node.name] = std::move(adapters);
  }

  std::vector<NodesAlike> groups() {
    std::vector<NodesAlike> groups;
    for (auto& [key, gathered] : groups_) {
      NodesAlike& group = groups.emplace_back(gathered.common);
      Lines names;
      for (const auto& member : gathered.members) names.push_back(member.first);
      group.nodes = fold_hosts(names);
      names = expand_hosts(group.nodes);
      for (std::size_t place = 0; place < names.size(); ++place) {
        if (!figures_.empty()) group.MBps.push_back(figures_[names[place]]);
        const std::vector<SeenAdapter>& seen = gathered.members[names[place]];
        for (std::size_t i = 0; i < seen.size(); ++i) {
          LikeAdapters& adapter = group.adapters[i];
          if (rails_.count(adapter.name) != 0)
            adapter.MBps.push_back(rails_[adapter.name][names[place]]);
          if (group.detailed) add_details(seen[i], place, names.size(), adapter);
        }
      }
    }
    return groups;
  }

 private:
  struct Gathered {
    NodesAlike common;
    std::map<std::string, std::vector<SeenAdapter>> members;
  };

  static void add_details(const SeenAdapter& seen, std::size_t place, std::size_t nodes,
                          LikeAdapters& adapter) {
    adapter.guids.push_back(seen.guid);
    for (const auto& [counter, count] : *seen.counters) {
      if (count > 0 && counts_errors(counter))
        adapter.errors.try_emplace(counter, nodes).first->second[place] = count;
    }
  }

  bool is_small_;
  std::map<std::string, Lines> blamed_;  // the devices, by node
  std::map<std::string, Lines> carriers_;
  Figures figures_;
  std::map<std::string, Figures> rails_;
  std::map<std::string, Gathered> groups_;
};

void add_nodes(const Report& report, bool has_figures, SiteRecord& record) {
  NodeGrouper grouper(report, record.findings, has_figures);
  const Lines& all = report.evidence.step.nodes;
  std::set<std::string> unseen(all.begin(), all.end());
  std::map<std::string, Lines> by_leaf;
  for (const NodeSnapshot& node : report.evidence.nodes) {
    grouper.add(node, true);
    unseen.erase(node.name);
    if (!node.switches.empty()) by_leaf[record_text(node.switches.back())].push_back(node.name);
  }
  for (const std::string& name : unseen) {
    NodeSnapshot node;
    node.name = name;
    grouper.add(node, false);
  }
  record.groups = grouper.groups();
  for (const auto& [leaf, nodes] : by_leaf) record.leaves[leaf] = fold_hosts(nodes);
}

void add_software(const Report& report, SiteRecord& record) {
  if (report.evidence.nodes.empty()) return;
  const NodeSnapshot& node = report.evidence.nodes.front();
  if (node.mpi.family != MpiFamily::Unknown) record.mpi_family = name_of(node.mpi.family);
  const SoftwareProfile* const profile = profile_of(report.evidence, node);
  if (profile != nullptr) record.mpi_version = record_text(profile->mpi_version);
  const int ranks = report.evidence.step.request.ranks_per_node;
  record.transport = record_text(report.diagnosis.transport.summary +
                                 (ranks > 1 ? fmt::format(", {} ranks a node", ranks) : ""));
  for (const std::string& module : node.modules) {
    // One that was loaded by its path is the user's own.
    if (record.modules.size() < kMostRecordedModules && module.find_first_of("/.~") != 0)
      record.modules.push_back(record_text(module));
  }
}

}  // namespace

std::string recorded_summary(const Finding& finding) {
  // Those of a start quote libraries, and so paths.
  const bool is_safe = counts_against_part(finding.id) && finding.id != FindingId::StartupHang &&
                       finding.id != FindingId::StartupFailure;
  return is_safe ? record_text(finding.summary) : "";
}

std::string cable_name(const std::string& one_switch, int one_port, const std::string& other_switch,
                       int other_port) {
  const std::string one = fmt::format("{}:{}", one_switch, one_port);
  const std::string other = fmt::format("{}:{}", other_switch, other_port);
  return record_text(one < other ? one + "-" + other : other + "-" + one);
}

SiteRecord record_of(const Report& report) {
  const Evidence& evidence = report.evidence;
  const StepInfo& step = evidence.step;
  SiteRecord record;
  record.job = step.job.id + (step.job.restarts > 0 ? fmt::format(".r{}", step.job.restarts) : "");
  record.step = step.id;
  record.time = parse_utc(step.started).value_or(std::time(nullptr));
  for (const Finding& finding : report.diagnosis.findings) {
    if (finding.severity != Severity::Note && record.findings.size() < kMostRecordedFindings)
      record.findings.push_back(recorded_finding(finding, evidence));
  }
  // A probe that an earlier step ran is in that step's record.
  const bool has_figures = evidence.probe && !step.probe_age_seconds;
  add_software(report, record);
  add_nodes(report, has_figures, record);
  if (has_figures) record.cables = cable_figures(evidence.probe->timings);
  return record;
}

}  // namespace fabric_diag

#include "prolog/blame.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "prolog/watchdog.hpp"
#include "report/printable.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "workflows/publishing.hpp"

namespace fabric_diag {
namespace {

constexpr double kReportSeconds = 60;
constexpr rlim_t kReportMemoryBytes = rlim_t{4} << 30;

void become_owner_of(const Path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) throw_errno("read", path);
  if (status.st_uid != 0) become_user(status.st_uid, status.st_gid);
}

void require_names(const Nodes& nodes) {
  for (const std::string& node : nodes) {
    if (node_names(node) != Nodes{node}) {
      throw std::runtime_error(fmt::format("'{}' cannot be a node's name", node));
    }
  }
}

void require_part_names(const Charge& charge) {
  const auto is_allowed = [](unsigned char c) {
    return c < 128 &&
           (std::isalnum(c) != 0 || contains("-_.:@", std::string(1, static_cast<char>(c))));
  };
  for (const std::vector<std::string>* names : {&charge.devices, &charge.switches}) {
    for (const std::string& name : *names) {
      if (name.size() <= kLongestHostName && std::all_of(name.begin(), name.end(), is_allowed))
        continue;
      throw std::runtime_error(fmt::format("'{}' cannot be a device's or switch's name", name));
    }
  }
}

// One node under each of a few other switches: two show what a good uplink does.
Nodes nodes_beyond(const std::string& name, const TimingTable& table) {
  constexpr std::size_t kSwitches = 3;
  std::map<std::vector<std::string>, std::string> by_place;
  for (const Endpoint& end : table.endpoints) {
    if (by_place.size() < kSwitches && !is_one_of(name, end.switches))
      by_place.emplace(end.switches, end.host);
  }
  Nodes nodes;
  for (const auto& [place, node] : by_place) nodes.push_back(node);
  return nodes;
}

bool blames_pair(const Finding& finding) {
  return is_about_pair(finding.id) || finding.blames(Culprit::Pair);
}

// As a suspect list. The public report has aliases, so the private evidence is judged again.
std::string list_blamed(const Path& folder) {
  const rlimit memory{kReportMemoryBytes, kReportMemoryBytes};
  ::setrlimit(RLIMIT_DATA, &memory);
  become_owner_of(folder);
  const JobFolder job = JobFolder::open(folder);
  const std::string named = step_id_in(folder);
  std::string lines;
  for (const std::string& step : named.empty() ? job.steps() : std::vector{named}) {
    Evidence evidence = job.load_evidence(step);
    evidence.step.config.signatures_file.clear();
    const Report report = judge(std::move(evidence));
    for (const Finding& finding : report.diagnosis.findings) {
      const Nodes nodes = blamed_by(finding, report.evidence.step.nodes.size());
      if (nodes.empty()) continue;
      const Charge charge = charge_of(finding, report);
      require_names(nodes);
      require_names(charge.partners);
      require_part_names(charge);
      const std::string line =
          fmt::format("{} # {} {}\n", fold_hosts(nodes), charge.words(), name_of(finding.id));
      if (!contains("\n" + lines, "\n" + line)) lines += line;
    }
  }
  return lines;
}

}  // namespace

Nodes blamed_by(const Finding& finding, std::size_t step_nodes) {
  // To avoid a cable is to leave out sound nodes.
  if (finding.severity == Severity::Note || finding.avoid.empty() || finding.blames(Culprit::Cable))
    return {};
  if (step_nodes > 1 && finding.avoid.size() >= step_nodes) return {};
  return blames_pair(finding) ? finding.nodes : finding.avoid;
}

bool is_about_pair(FindingId id) {
  return id == FindingId::SlowPair || id == FindingId::UnreachablePair ||
         id == FindingId::DataCorruption;
}

Charge charge_of(const Finding& finding, const Report& report) {
  // A longer list sums up many pairs, and does not say who was whose partner.
  constexpr std::size_t kMostPartners = 64;
  Charge charge;
  if (blames_pair(finding) && finding.nodes.size() > 1 && finding.nodes.size() <= kMostPartners)
    charge.partners = finding.nodes;
  if (!finding.switch_name.empty() && report.evidence.probe) {
    charge.switches = {finding.switch_name};
    charge.partners = nodes_beyond(finding.switch_name, report.evidence.probe->timings);
  }
  // What is wrong with a port or its settings shows without traffic on it.
  const bool needs_traffic =
      is_about_pair(finding.id) || finding.id == FindingId::SlowNode ||
      finding.id == FindingId::SlowSwitch || finding.id == FindingId::UnreachableNode ||
      finding.id == FindingId::UnstableLink || finding.id == FindingId::LinkErrors;
  if (!needs_traffic) return charge;
  const Transport& transport = report.diagnosis.transport;
  if (!finding.device.empty()) {
    charge.devices = {finding.device};
  } else if (transport.rails.empty() && transport.devices.size() == 1) {
    charge.devices = transport.devices;
  }
  return charge;
}

std::vector<Suspects> blamed_in_report(const Path& folder) {
  try {
    const Outcome listed = run_watched(kReportSeconds, [&](const Leash&) {
      return Outcome{0, list_blamed(folder)};
    });
    const SuspectList list = parse_suspects(listed.text, "the report");
    if (!list.problems.empty()) throw std::runtime_error(list.problems.front());
    for (const Suspects& entry : list.entries) {
      require_part_names(entry.charge);
      if (!enum_named<FindingId>(entry.reason)) throw std::runtime_error("a finding is unknown");
    }
    return list.entries;
  } catch (const std::exception& error) {
    throw std::runtime_error(printable_line(fmt::format(
        "cannot use the report in {}: {}", folder.string(), clipped(error.what(), 400))));
  }
}

}  // namespace fabric_diag

// What counters add to unstable-link.
#include <fmt/core.h>

#include "diagnose/node_checks.hpp"
#include "diagnose/rules/rules.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

struct Recoveries {
  Lines rises;
  std::string flapping_device;
};

Recoveries recoveries_on(const NodeTraffic& node, const Lines& devices) {
  // Down, up and down again. A switch that restarts does less.
  constexpr std::uint64_t kFlappingChanges = 3;
  const CounterSample& first = node.idle.recoveries.empty() ? node.before : node.idle;
  Recoveries found;
  for (const auto& [device, counters] : node.after.recoveries) {
    const auto earlier = first.recoveries.find(device);
    if (earlier == first.recoveries.end() || !is_one_of(device, devices)) continue;
    for (const auto& [name, rise] : rises_in(earlier->second, counters)) {
      found.rises.push_back(fmt::format("{} of {} rose by {}", name, device, rise));
      if (name == "carrier_changes" && rise >= kFlappingChanges) found.flapping_device = device;
    }
  }
  return found;
}

}  // namespace

void add_link_recoveries(const Case& job, Findings& findings) {
  if (job.probe == nullptr) return;
  std::map<std::string, const NodeCase*> cases;
  for (const NodeCase& one : job.nodes) cases[one.node.name] = &one;
  Findings flapping;
  for (const NodeTraffic& node : job.probe->traffic) {
    if (cases.count(node.host) == 0) continue;
    const Recoveries found = recoveries_on(node, cases[node.host]->devices_in_use());
    if (found.rises.empty()) continue;
    const auto named = std::find_if(findings.begin(), findings.end(), [&](const Finding& one) {
      return one.id == FindingId::UnstableLink && one.nodes.size() <= 2 &&
             is_one_of(node.host, one.nodes);
    });
    if (named != findings.end()) {
      named->evidence.push_back(fmt::format("on {}, {}", node.host, join(found.rises, ", ")));
    } else if (!found.flapping_device.empty()) {
      Finding finding = make_finding(FindingId::UnstableLink, Severity::Warning, Layer::Device,
                                     found.flapping_device + " keeps losing its link", found.rises,
                                     "ask your site to check its cable and switch port");
      finding.device = found.flapping_device;
      flapping.push_back(blaming(node.host, std::move(finding)));
    }
  }
  append(findings, merge_across_nodes(std::move(flapping)));
}

}  // namespace fabric_diag

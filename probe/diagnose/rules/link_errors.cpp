// link-errors
#include <fmt/core.h>

#include "diagnose/node_checks.hpp"
#include "diagnose/rules/rules.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// InfiniBand's error counters are 4, 8 or 16 bits wide, and stay at their maximum.
bool is_saturated(const std::string& counter, std::uint64_t count) {
  if (is_one_of(counter, {"symbol_error", "port_rcv_errors"})) return count == 0xffff;
  if (is_one_of(counter, {"link_error_recovery", "link_downed"})) return count == 0xff;
  return is_one_of(counter, {"local_link_integrity_errors", "excessive_buffer_overrun_errors"}) &&
         count == 0xf;
}

Findings errors_of_device(const std::string& device, const Counters& earlier,
                          const Counters& later) {
  Lines rises;
  Lines saturated;
  std::uint64_t largest_rise = 0;
  for (const auto& [name, rise] : rises_in(earlier, later)) {
    rises.push_back(fmt::format("{} rose by {}", name, rise));
    largest_rise = std::max(largest_rise, rise);
  }
  for (const auto& [name, count] : later) {
    if (is_saturated(name, count)) saturated.push_back(name);
  }
  const auto found = [&](Severity severity, const char* what, const Lines& evidence,
                         const char* advice) -> Findings {
    return {make_finding(FindingId::LinkErrors, severity, Layer::Device,
                         fmt::format("error counters of {} {}", device, what),
                         {join(evidence, ", ")}, advice)};
  };
  // A healthy link has the odd error, and goes down once when its switch restarts.
  if (largest_rise > 1) {
    return found(Severity::Warning, "are rising", rises,
                 "ask your site to clean or replace the cable");
  }
  if (!saturated.empty()) {
    return found(Severity::Note, "are full and cannot show new errors", saturated,
                 "ask your site to reset them with `perfquery -R`, then look again");
  }
  if (rises.empty()) return {};
  return found(Severity::Note, "rose by one", rises, "look again, to see whether they keep rising");
}

}  // namespace

Findings check_error_counters(const std::string& host, const CounterSample& earlier,
                              const CounterSample& later) {
  Findings found;
  for (const auto& [device, counters] : later.errors) {
    const auto old = earlier.errors.find(device);
    if (old == earlier.errors.end()) continue;
    for (Finding& finding : errors_of_device(device, old->second, counters)) {
      finding.device = device;
      found.push_back(blaming(host, std::move(finding)));
    }
  }
  return found;
}

Findings judge_link_errors(const Case& job) {
  std::map<std::string, const NodeSnapshot*> nodes;
  for (const NodeCase& one : job.nodes) nodes[one.node.name] = &one.node;
  Findings found;
  const auto check = [&](const std::string& host, const CounterSample& first,
                         const CounterSample& last) {
    const NodeSnapshot* node = nodes[host];
    for (Finding& finding : check_error_counters(host, first, last)) {
      if (node == nullptr || !is_denied_device(*node, finding.device))
        found.push_back(std::move(finding));
    }
  };
  if (job.evidence.inspection) {
    for (const NodeWatch& watch : job.evidence.inspection->nodes) {
      check(watch.host, watch.before, watch.after);
    }
  }
  if (job.probe == nullptr) return merge_across_nodes(std::move(found));
  for (const NodeTraffic& traffic : job.probe->traffic) {
    const CounterSample& first = traffic.idle.errors.empty() ? traffic.before : traffic.idle;
    check(traffic.host, first, traffic.after);
  }
  return merge_across_nodes(std::move(found));
}

}  // namespace fabric_diag

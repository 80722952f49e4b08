#include "diagnose/subnet/map_review.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "diagnose/subnet/names.hpp"
#include "diagnose/wording.hpp"

namespace fabric_diag {
namespace {

using PortId = std::pair<std::uint64_t, int>;
using LinkId = std::pair<PortId, PortId>;
using LinkRate = std::pair<int, std::string>;

// A map with its names.
struct Subnet {
  explicit Subnet(const FabricMap& whole) : map(whole), names(device_names(whole)) {
    for (const MapLink& link : map.links) links[id_of(link)] = &link;
    for (const MapDevice& device : map.devices) guids.insert(device.guid);
  }

  const MapDevice& device(const MapEnd& end) const { return map.devices[end.device]; }
  PortId id_of(const MapEnd& end) const { return {device(end).guid, end.port}; }
  LinkId id_of(const MapLink& link) const {
    return std::minmax({id_of(link.from), id_of(link.to)});
  }
  std::string text_of(const MapEnd& end) const {
    return fmt::format("{} port {}", names[end.device], end.port);
  }
  std::string text_of(const MapLink& link) const {
    return fmt::format("the cable from {} to {}", text_of(link.from), text_of(link.to));
  }
  Finding warning(FindingId id, const MapLink& link, const std::string& what) const {
    return make_finding(id, Severity::Warning, Layer::Device, text_of(link) + " " + what,
                        {fmt::format("GUIDs {} and {}", guid_text(device(link.from).guid),
                                     guid_text(device(link.to).guid))},
                        "");
  }

  const FabricMap& map;
  std::vector<std::string> names;
  std::map<LinkId, const MapLink*> links;
  std::set<std::uint64_t> guids;
};

LinkRate rate_of(const MapLink& link) { return {link.lanes, link.speed}; }
std::string text_of_rate(const LinkRate& rate) {
  return fmt::format("{}X {}", rate.first, rate.second);
}

bool is_below(const LinkRate& rate, const LinkRate& other) {
  const auto speed = [](const LinkRate& one) {
    return std::find(kLinkSpeeds.begin(), kLinkSpeeds.end(), one.second);
  };
  return rate.first < other.first ||
         (speed(other) != kLinkSpeeds.end() && speed(rate) < speed(other));
}

// What ports say they could do is no guide: it includes modes that no cable has, and leaves out
// what someone has turned off. So a link is held to those between the same models of device. A
// rate that many of them have is meant to be, as with split cables.
void review_rates(const Subnet& now, const Subnet& before, Findings& findings) {
  const auto class_of = [&](const MapLink& link) {
    return std::pair(now.device(link.from).is_switch,
                     std::minmax({now.device(link.from).model, now.device(link.to).model}));
  };
  std::map<decltype(class_of({})), std::map<LinkRate, std::size_t>> counts;
  for (const MapLink& link : now.map.links) ++counts[class_of(link)][rate_of(link)];
  for (const MapLink& link : now.map.links) {
    const auto& rates = counts[class_of(link)];
    const auto usual = std::max_element(rates.begin(), rates.end(),
                                        [](auto& a, auto& b) { return a.second < b.second; });
    const LinkRate rate = rate_of(link);
    const auto was = before.links.find(now.id_of(link));
    std::string due;
    if (is_below(rate, usual->first) && 3 * rates.at(rate) <= usual->second) {
      due = "others like it at " + text_of_rate(usual->first);
    } else if (was != before.links.end() && is_below(rate, rate_of(*was->second))) {
      due = "in the last map at " + text_of_rate(rate_of(*was->second));
    } else if (link.lanes == 1) {
      due = "that is one lane";
    } else {
      continue;
    }
    findings.push_back(now.warning(FindingId::LinkDegraded, link,
                                   fmt::format("runs at {}; {}", text_of_rate(rate), due)));
  }
}

void review_errors(const Subnet& now, const Subnet& before, Findings& findings) {
  // A node's link goes down whenever the node starts.
  constexpr std::uint64_t kMostRestarts = 2;
  if (!before.map.has_errors_counted) return;
  for (const MapLink& link : now.map.links) {
    const auto was = before.links.find(now.id_of(link));
    if (was == before.links.end()) continue;
    Lines rises;
    for (const MapEnd* end : {&link.from, &link.to}) {
      const bool is_from = before.id_of(was->second->from) == now.id_of(*end);
      const auto& earlier = (is_from ? was->second->from : was->second->to).errors;
      for (const auto& [name, count] : end->errors) {
        const auto old = earlier.find(name);
        // A count that has fallen was reset, and has risen from zero.
        const std::uint64_t rise =
            count - (old != earlier.end() && old->second <= count ? old->second : 0);
        const bool may_restart = name == "LinkDownedCounter" && !now.device(link.from).is_switch;
        if (rise > (may_restart ? kMostRestarts : 0))
          rises.push_back(fmt::format("{} of {} rose by {}", name, now.text_of(*end), rise));
      }
    }
    if (rises.empty()) continue;
    findings.push_back(
        now.warning(FindingId::LinkErrors, link, "has new errors: " + join(rises, "; ")));
  }
}

void review_losses(const Subnet& now, const Subnet& before, Findings& findings) {
  const auto is_gone = [&](const MapDevice& device) { return now.guids.count(device.guid) == 0; };
  for (std::size_t index = 0; index < before.map.devices.size(); ++index) {
    const MapDevice& device = before.map.devices[index];
    if (!is_gone(device)) continue;
    findings.push_back(
        make_finding(FindingId::PortDown, Severity::Warning, Layer::Device,
                     fmt::format("the {} {} has gone", device.is_switch ? "switch" : "adapter",
                                 before.names[index]),
                     {"GUID " + guid_text(device.guid)}, ""));
  }
  for (const MapLink& link : before.map.links) {
    if (now.links.count(before.id_of(link)) == 0 && !is_gone(before.device(link.from)) &&
        !is_gone(before.device(link.to))) {
      findings.push_back(before.warning(FindingId::PortDown, link, "has gone"));
    }
  }
}

}  // namespace

Findings review_map(const FabricMap& map, const FabricMap& previous) {
  const Subnet now(map);
  const Subnet before(previous);
  Findings findings;
  review_losses(now, before, findings);
  review_rates(now, before, findings);
  review_errors(now, before, findings);
  return findings;
}

}  // namespace fabric_diag

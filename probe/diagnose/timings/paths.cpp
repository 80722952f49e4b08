#include "diagnose/timings/paths.hpp"

#include <map>

#include "diagnose/timings/ways.hpp"

namespace fabric_diag {

Paths::Paths(const TimingTable& table, bool beyond_nodes, bool with_cables)
    : routes_(table.wiring),
      has_cables_(beyond_nodes && with_cables && !routes_.empty()),
      first_lane_(2 * table.endpoints.size()),
      above_(table.endpoints.size()) {
  for (std::uint32_t endpoint = 0; endpoint < table.endpoints.size(); ++endpoint) {
    const std::size_t first = add_both_directions(Culprit::Node, table.endpoints[endpoint].host);
    parts_[first].endpoints = parts_[first + 1].endpoints = {endpoint};
  }
  for (std::size_t lane = 0; has_cables_ && lane < routes_.lane_count(); lane += 2)
    add_both_directions(Culprit::Cable, "");
  if (beyond_nodes) add_switches(table.endpoints);
}

std::size_t Paths::add_both_directions(Culprit kind, const std::string& name) {
  for (const bool sending : {true, false}) parts_.push_back({kind, sending, name, {}});
  return parts_.size() - 2;
}

void Paths::add_switches(const std::vector<Endpoint>& endpoints) {
  std::map<std::string, std::size_t> by_name;
  for (std::uint32_t endpoint = 0; endpoint < endpoints.size(); ++endpoint) {
    const std::vector<std::string> names = enclosures_of(endpoints[endpoint]);
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
      if (by_name.count(*name) == 0) by_name[*name] = add_both_directions(Culprit::Switch, *name);
    }
    for (const std::string& name : names) {
      const std::size_t first = above_[endpoint].emplace_back(by_name[name]);
      parts_[first].endpoints.push_back(endpoint);
      parts_[first + 1].endpoints.push_back(endpoint);
    }
  }
}

}  // namespace fabric_diag

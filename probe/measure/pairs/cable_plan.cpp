#include "measure/pairs/cable_plan.hpp"

#include <map>
#include <random>

namespace fabric_diag {
namespace {

constexpr std::uint32_t kMostFullyPlannedNodes = 64;

// A leaf's nodes all take the same way to a receiver, so one of them speaks for the rest.
std::vector<Match> one_pair_a_route(const Wiring& wiring, std::uint32_t nodes) {
  std::map<std::uint32_t, std::vector<int>> by_leaf;
  for (std::uint32_t node = 0; node < nodes; ++node)
    by_leaf[wiring.leaves[node]].push_back(static_cast<int>(node));
  std::minstd_rand random;
  std::vector<Match> pairs;
  for (const auto& [leaf, senders] : by_leaf) {
    for (std::uint32_t dst = 0; dst < nodes; ++dst) {
      if (wiring.leaves[dst] != leaf)
        pairs.push_back({senders[random() % senders.size()], static_cast<int>(dst)});
    }
  }
  std::shuffle(pairs.begin(), pairs.end(), random);
  return pairs;
}

class CablePlanner {
 public:
  CablePlanner(const Wiring& wiring, std::uint32_t nodes)
      : routes_(wiring), nodes_(nodes), is_covered_(routes_.lane_count()) {}

  // Takes a round's pairs from those that are waiting. Unless `wants_all`, it also drops those that
  // would cover nothing new.
  std::vector<Match> next_round(std::vector<Match>& waiting, bool wants_all) {
    node_is_busy_.assign(nodes_, 0);
    lane_is_busy_.assign(is_covered_.size(), 0);
    std::vector<Match> round;
    const auto take_those = [&](auto is_wanted) {
      const auto is_done = [&](const Match& match) {
        if (!is_wanted(match)) return !wants_all;
        if (!is_free(match)) return false;
        occupy(round.emplace_back(match));
        return true;
      };
      waiting.erase(std::remove_if(waiting.begin(), waiting.end(), is_done), waiting.end());
    };
    take_those([&](const Match& match) { return any_lane(match, is_covered_, 0); });
    if (wants_all) take_those([](const Match&) { return true; });
    return round;
  }

 private:
  template <class Visitor>
  void along_both_ways(const Match& match, Visitor visit) const {
    routes_.along(match.sender, match.receiver, visit);
    routes_.along(match.receiver, match.sender, visit);
  }
  bool any_lane(const Match& match, const std::vector<char>& flags, char wanted) const {
    bool found = false;
    along_both_ways(match, [&](std::uint32_t lane) { found = found || flags[lane] == wanted; });
    return found;
  }
  bool is_free(const Match& match) const {
    return node_is_busy_[match.sender] + node_is_busy_[match.receiver] == 0 &&
           !any_lane(match, lane_is_busy_, 1);
  }
  void occupy(const Match& match) {
    node_is_busy_[match.sender] = node_is_busy_[match.receiver] = 1;
    along_both_ways(match,
                    [&](std::uint32_t lane) { is_covered_[lane] = lane_is_busy_[lane] = 1; });
  }

  CableRoutes routes_;
  std::uint32_t nodes_;
  std::vector<char> is_covered_;
  std::vector<char> lane_is_busy_;
  std::vector<char> node_is_busy_;
};

}  // namespace

CablePlan plan_by_cables(const Wiring& wiring, std::uint32_t nodes) {
  if (wiring.cables.empty()) return {};
  CablePlan plan{{}, nodes <= kMostFullyPlannedNodes};
  Schedule circle{{}, {}, static_cast<int>(nodes)};
  for (int round = 0; plan.has_all_pairs && round < round_count(circle.slots); ++round)
    circle.rounds.push_back(round);
  std::vector<Match> waiting =
      plan.has_all_pairs ? circle.matches() : one_pair_a_route(wiring, nodes);
  CablePlanner planner(wiring, nodes);
  while (!waiting.empty()) {
    std::vector<Match> round = planner.next_round(waiting, plan.has_all_pairs);
    if (!round.empty()) plan.rounds.push_back(std::move(round));
  }
  return plan;
}

std::vector<std::uint8_t> count_sharers(const CableRoutes& routes, const std::vector<Flow>& flows) {
  std::vector<std::uint8_t> sharers(flows.size());
  if (routes.empty()) return sharers;
  std::map<int, std::vector<std::size_t>> by_moment;
  for (std::size_t index = 0; index < flows.size(); ++index)
    by_moment[flows[index].moment].push_back(index);
  std::vector<int> load;
  for (const auto& [moment, together] : by_moment) {
    load.assign(routes.lane_count(), 0);
    for (const std::size_t index : together)
      routes.along(flows[index].src, flows[index].dst, [&](std::uint32_t lane) { ++load[lane]; });
    for (const std::size_t index : together) {
      routes.along(flows[index].src, flows[index].dst, [&](std::uint32_t lane) {
        sharers[index] = std::clamp<int>(load[lane] - 1, sharers[index], UINT8_MAX);
      });
    }
  }
  return sharers;
}

}  // namespace fabric_diag

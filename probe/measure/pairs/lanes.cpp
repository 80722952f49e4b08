#include "measure/pairs/lanes.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "mpi/schedule.hpp"

namespace fabric_diag {

std::vector<std::vector<int>> ranks_by_node(const std::vector<Endpoint>& placement) {
  std::map<std::string, std::size_t> places;
  std::vector<std::vector<int>> nodes;
  for (const Endpoint& endpoint : placement) {
    const auto [place, is_new] = places.try_emplace(endpoint.host, nodes.size());
    if (is_new) nodes.emplace_back();
    nodes[place->second].push_back(endpoint.rank);
  }
  return nodes;
}

Lanes form_lanes(const std::vector<Endpoint>& placement) {
  std::vector<std::vector<int>> nodes = ranks_by_node(placement);
  if (nodes.size() <= 1) return nodes;
  std::size_t fewest = placement.size();
  for (const std::vector<int>& ranks : nodes) fewest = std::min(fewest, ranks.size());
  Lanes lanes(fewest);
  for (std::size_t lane = 0; lane < fewest; ++lane) {
    for (const std::vector<int>& ranks : nodes) lanes[lane].push_back(ranks[lane]);
  }
  return lanes;
}

std::vector<int> round_order(int slots) {
  if (slots < 2) return {};
  // Consecutive rounds have the same few pairs within a switch; a golden-ratio step moves them.
  const int count = round_count(slots);
  int step = std::max(1, static_cast<int>(0.618 * count));
  while (std::gcd(step, count) != 1) ++step;
  std::vector<int> rounds{0};
  for (int i = 0; i < count; ++i) {
    rounds.push_back(static_cast<int>(static_cast<long>(i) * step % count));
  }
  // Where not all rounds may fit, each node also needs pairs that cross no crowded uplink.
  constexpr int kSlotsThatAlwaysFit = 64;
  if (slots > kSlotsThatAlwaysFit) rounds.insert(rounds.begin() + 4, {-1, -2, -3});
  return rounds;
}

}  // namespace fabric_diag

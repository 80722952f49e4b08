// When a suspect has been shown to be at fault.
#include <algorithm>
#include <set>

#include "diagnose/timings/stalls.hpp"
#include "diagnose/timings/suspects.hpp"

namespace fabric_diag {

std::vector<std::uint32_t> witnesses_of(const Suspect& suspect, const TimingTable& table) {
  // A failed retest waits out its whole time-out, and several peers have agreed already.
  const std::size_t wanted = suspect.symptom == Symptom::NoContact ? 1 : 3;
  std::vector<std::uint32_t> order = suspect.pairs;
  std::stable_sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
    return table.pairs[a].retests > table.pairs[b].retests;
  });
  if (order.size() <= wanted) return order;

  // They should have nothing but the suspect in common, or they may all show one other fault.
  std::vector<std::uint32_t> witnesses;
  const auto ends_in_common = [&](const PairTiming& one, const PairTiming& other) {
    const Endpoint& far = table.endpoints[suspect.sending ? one.dst : one.src];
    const Endpoint& other_far = table.endpoints[suspect.sending ? other.dst : other.src];
    const bool share_node =
        suspect.culprit == Culprit::Switch && (one.src == other.src || one.dst == other.dst);
    return share_node
               ? 2
               : static_cast<int>(!far.switches.empty() && far.switches == other_far.switches);
  };
  for (const int tolerated : {0, 1, 2}) {
    for (auto pair = order.begin(); pair != order.end() && witnesses.size() < wanted; ++pair) {
      if (std::none_of(witnesses.begin(), witnesses.end(), [&](std::uint32_t taken) {
            return taken == *pair ||
                   ends_in_common(table.pairs[*pair], table.pairs[taken]) > tolerated;
          })) {
        witnesses.push_back(*pair);
      }
    }
  }
  return witnesses;
}

bool has_few_nodes(const std::vector<Suspect>& suspects, const Comparison& comparison) {
  std::set<std::string_view> nodes;
  for (const Suspect& suspect : suspects) {
    if (suspect.culprit == Culprit::Node) nodes.insert(suspect.name);
  }
  return nodes.size() <= std::max<std::size_t>(2, comparison.node_count() / 16);
}

int retests_to_confirm(Symptom symptom) {
  if (symptom == Symptom::Corruption) return 0;
  return symptom == Symptom::NoContact ? 1 : 3;
}

bool is_confirmed(const Suspect& suspect, const Comparison& comparison) {
  if (suspect.symptom == Symptom::Stalls) return stalls_are_confirmed(suspect, comparison);
  const TimingTable& table = comparison.table();
  const std::vector<std::uint32_t> witnesses = witnesses_of(suspect, table);
  if (suspect.alibi) return false;
  return !table.screened ||
         std::all_of(witnesses.begin(), witnesses.end(), [&](std::uint32_t pair) {
           return table.pairs[pair].retests >= retests_to_confirm(suspect.symptom);
         });
}

std::vector<char> pairs_spoiled_by_stalls(const Comparison& comparison) {
  const std::vector<PairTiming>& pairs = comparison.table().pairs;
  std::vector<char> spoiled(pairs.size());
  for (const Suspect& suspect : find_suspects(comparison, Symptom::Stalls)) {
    if (!is_confirmed(suspect, comparison)) continue;
    for (const std::uint32_t pair : suspect.pairs) spoiled[pair] = 1;
    if (suspect.endpoints.empty()) continue;
    std::vector<char> is_within(comparison.node_count());
    for (const std::uint32_t end : suspect.endpoints) is_within[comparison.node_of(end)] = 1;
    for (std::uint32_t pair = 0; pair < pairs.size(); ++pair) {
      if (is_within[comparison.node_of(pairs[pair].src)] !=
          is_within[comparison.node_of(pairs[pair].dst)]) {
        spoiled[pair] = 1;
      }
    }
  }
  return spoiled;
}

}  // namespace fabric_diag

#include "diagnose/timings/shared_routes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/timings/cover.hpp"

namespace fabric_diag {
namespace {

using PairList = std::vector<std::uint32_t>;
using NodeSet = std::set<std::uint32_t>;

// Fewer may well have causes of their own.
constexpr std::size_t kFewestSharingPairs = 3;
// Each is retested once, since the probe's own traffic may be all that slowed it.
constexpr std::size_t kMostRetestedMembers = 48;

class RouteSearch {
 public:
  RouteSearch(const Comparison& comparison, Symptom symptom, PairList lone)
      : comparison_(comparison),
        table_(comparison.table()),
        symptom_(symptom),
        lone_(std::move(lone)) {}

  // Empty when no more of the lone pairs share a route.
  std::optional<Suspect> next() {
    if (node_pairs(confirmed_among(lone_)).size() < kFewestSharingPairs) return std::nullopt;
    std::optional<Suspect> found = at_known_switch();
    if (!found) found = at_inferred_switch();
    if (!found) return std::nullopt;
    const NodeSet taken(found->pairs.begin(), found->pairs.end());
    lone_.erase(std::remove_if(lone_.begin(), lone_.end(),
                               [&](std::uint32_t pair) { return taken.count(pair) != 0; }),
                lone_.end());
    for (const std::uint32_t pair : found->pairs) {
      if (table_.screened && found->pairs.size() <= kMostRetestedMembers &&
          table_.pairs[pair].retests == 0) {
        found->leads.push_back(pair);
      }
    }
    return found;
  }

  // Slow with a cable's other pairs, in the one direction in which all its traffic takes the cable.
  bool explains(const Suspect& cable, const Suspect& other) const {
    const auto is_home = [&](std::uint32_t end) {
      return std::binary_search(cable.endpoints.begin(), cable.endpoints.end(), end);
    };
    const auto leaves_home = [&](std::uint32_t pair) {
      return is_home(table_.pairs[pair].src) != is_home(table_.pairs[pair].dst);
    };
    return std::all_of(other.endpoints.begin(), other.endpoints.end(), is_home) &&
           std::all_of(other.pairs.begin(), other.pairs.end(), leaves_home) &&
           is_like(level_of(other.pairs), level_of(cable.pairs));
  }

 private:
  std::uint32_t src_of(std::uint32_t pair) const {
    return comparison_.node_of(table_.pairs[pair].src);
  }
  std::uint32_t dst_of(std::uint32_t pair) const {
    return comparison_.node_of(table_.pairs[pair].dst);
  }
  NodeEdges node_pairs(const PairList& pairs) const {
    NodeEdges ends;
    for (const std::uint32_t pair : pairs) ends.insert(std::minmax({src_of(pair), dst_of(pair)}));
    return ends;
  }
  PairList confirmed_among(PairList pairs) const {
    const auto is_open = [&](std::uint32_t pair) {
      return table_.screened && table_.pairs[pair].retests < retests_to_confirm(symptom_);
    };
    pairs.erase(std::remove_if(pairs.begin(), pairs.end(), is_open), pairs.end());
    return pairs;
  }
  double level_of(const PairList& pairs) const {
    const PairList confirmed = confirmed_among(pairs);
    std::vector<float> shares;
    for (const std::uint32_t pair : confirmed.empty() ? pairs : confirmed)
      shares.push_back(comparison_.share_of_normal(pair, symptom_));
    return quantile(shares, 0.5);
  }
  static bool is_like(double share, double level) {
    return share < 1.3 * level && share > 0.45 * level;
  }

  // One cable gives all its pairs the same rate, or less while the probe's pairs shared it.
  PairList alike_among(PairList pairs) const {
    const double level = level_of(pairs);
    const auto differs = [&](std::uint32_t pair) {
      const double share = comparison_.share_of_normal(pair, symptom_);
      const bool may_be_crowded = table_.screened && table_.pairs[pair].retests == 0;
      return !is_like(may_be_crowded ? std::max(share, level) : share, level);
    };
    pairs.erase(std::remove_if(pairs.begin(), pairs.end(), differs), pairs.end());
    return pairs;
  }

  // One cable carries a fair share of what crosses its switch's edge, or much that goes to one
  // node. Slow pairs that are strewn over a large table do neither.
  bool are_enough(const PairList& pairs, const PairList& home) const {
    constexpr std::size_t kMostUplinks = 40;
    constexpr int kManyPeers = 8;
    if (node_pairs(confirmed_among(pairs)).size() < kFewestSharingPairs) return false;
    const NodeEdges all = node_pairs(pairs);
    std::map<std::uint32_t, int> peers;
    int most_peers = 0;
    for (const auto& [one, other] : all)
      most_peers = std::max({most_peers, ++peers[one], ++peers[other]});
    if (most_peers >= kManyPeers) return true;
    std::vector<char> is_home(table_.endpoints.size());
    for (const std::uint32_t end : home) is_home[end] = 1;
    const std::size_t crossing = std::count_if(
        table_.pairs.begin(), table_.pairs.end(),
        [&](const PairTiming& pair) { return is_home[pair.src] != is_home[pair.dst]; });
    return kMostUplinks * pairs.size() >= crossing &&
           (all.size() > kFewestSharingPairs || most_peers > 1);
  }

  template <class Predicate>
  PairList endpoints_where(Predicate wanted) const {
    PairList ends;
    for (std::uint32_t end = 0; end < table_.endpoints.size(); ++end) {
      if (wanted(end)) ends.push_back(end);
    }
    return ends;
  }
  PairList endpoints_under(const std::string& name) const {
    return endpoints_where([&](std::uint32_t end) {
      const std::vector<std::string> names = enclosures_of(table_.endpoints[end]);
      return std::find(names.begin(), names.end(), name) != names.end();
    });
  }

  std::optional<Suspect> at_known_switch() const {
    // A node that is slow under its own switch too has a fault that no uplink explains.
    NodeSet slow_at_home;
    for (const std::uint32_t pair : confirmed_among(lone_)) {
      if (enclosures_of(table_.endpoints[table_.pairs[pair].src]) ==
          enclosures_of(table_.endpoints[table_.pairs[pair].dst])) {
        slow_at_home.insert({src_of(pair), dst_of(pair)});
      }
    }
    // Of two that the same pairs cross, the one nearer the nodes comes first.
    std::map<std::pair<int, std::string>, PairList> crossing;
    for (const std::uint32_t pair : lone_) {
      if (slow_at_home.count(src_of(pair)) + slow_at_home.count(dst_of(pair)) > 0) continue;
      const auto up = enclosures_of(table_.endpoints[table_.pairs[pair].src]);
      const auto down = enclosures_of(table_.endpoints[table_.pairs[pair].dst]);
      const auto parting = std::mismatch(up.begin(), up.end(), down.begin(), down.end());
      for (auto name = parting.first; name != up.end(); ++name)
        crossing[{static_cast<int>(up.end() - name), *name}].push_back(pair);
      for (auto name = parting.second; name != down.end(); ++name)
        crossing[{static_cast<int>(down.end() - name), *name}].push_back(pair);
    }
    std::optional<Suspect> best;
    for (const auto& [place, pairs] : crossing) {
      if (best && pairs.size() < best->pairs.size()) continue;
      PairList members = alike_among(pairs);
      if (best && members == best->pairs && best->rivals.empty()) {
        const PairList rivals = endpoints_under(place.second);
        if (!std::binary_search(rivals.begin(), rivals.end(), best->endpoints.front()))
          best->rivals = rivals;
      }
      if (members.size() < kFewestSharingPairs || (best && members.size() <= best->pairs.size()) ||
          !are_enough(members, endpoints_under(place.second)))
        continue;
      best = Suspect{
          symptom_,          Culprit::Cable, true, place.second, endpoints_under(place.second),
          std::move(members)};
    }
    return best;
  }

  // A switch's nodes are not slow with each other, and each has more slow pairs than its peers do.
  std::optional<Suspect> at_inferred_switch() const {
    const PairList alike = alike_among(lone_);
    std::map<std::uint32_t, NodeSet> peers;
    for (const auto& [one, other] : node_pairs(alike)) {
      peers[one].insert(other);
      peers[other].insert(one);
    }
    std::multimap<std::size_t, std::uint32_t, std::greater<>> by_count;
    for (const auto& [node, its] : peers) by_count.emplace(its.size(), node);
    NodeSet home;
    NodeSet outside;
    for (const auto& [count, node] : by_count) {
      const NodeSet& its = peers[node];
      const bool stands_alone = count == 1 && peers[*its.begin()].size() == 1;
      if (outside.count(node) != 0 || stands_alone) continue;
      home.insert(node);
      outside.insert(its.begin(), its.end());
    }
    PairList members;
    std::copy_if(alike.begin(), alike.end(), std::back_inserter(members), [&](std::uint32_t pair) {
      return home.count(src_of(pair)) + home.count(dst_of(pair)) > 0;
    });
    const auto is_home = [&](std::uint32_t end) {
      return home.count(comparison_.node_of(end)) > 0;
    };
    Suspect suspect{symptom_, Culprit::Cable, true, "", endpoints_where(is_home), members};
    if (!are_enough(members, suspect.endpoints)) return std::nullopt;
    if (2 * home.size() >= comparison_.node_count()) {
      suspect.rivals = endpoints_where([&](std::uint32_t end) { return !is_home(end); });
      if (suspect.rivals.size() < suspect.endpoints.size()) suspect.rivals.swap(suspect.endpoints);
    }
    return suspect;
  }

  const Comparison& comparison_;
  const TimingTable& table_;
  Symptom symptom_;
  PairList lone_;
};

}  // namespace

void gather_shared_routes(const Comparison& comparison, std::vector<Suspect>& suspects) {
  PairList lone;
  for (const Suspect& suspect : suspects) {
    // In a ring or torus, the nearest pair points at the link.
    const PeerGroup& group = comparison.group_of(suspect.pairs.front());
    if (suspect.culprit == Culprit::Pair && group.way.fewest_hops == 0 && group.hops > 0)
      lone.push_back(suspect.pairs.front());
  }
  if (lone.size() < kFewestSharingPairs) return;
  RouteSearch search(comparison, suspects.front().symptom, std::move(lone));
  while (std::optional<Suspect> cable = search.next()) {
    const NodeSet members(cable->pairs.begin(), cable->pairs.end());
    std::map<std::string, int> directions;
    for (const Suspect& one : suspects)
      directions[one.name] += one.culprit == Culprit::Pair ? 0 : 1;
    const auto is_absorbed = [&](const Suspect& one) {
      if (one.culprit == Culprit::Pair) return members.count(one.pairs.front()) != 0;
      if (one.culprit == Culprit::Cable || directions[one.name] > 1 ||
          !search.explains(*cable, one)) {
        return false;
      }
      cable->pairs.insert(cable->pairs.end(), one.pairs.begin(), one.pairs.end());
      return true;
    };
    suspects.erase(std::remove_if(suspects.begin(), suspects.end(), is_absorbed), suspects.end());
    suspects.insert(suspects.begin(), std::move(*cable));
  }
}

Routing routing_of(const Comparison& comparison, const Suspect& suspect) {
  const TimingTable& table = comparison.table();
  std::vector<char> is_home(table.endpoints.size());
  for (const std::uint32_t end : suspect.endpoints) is_home[end] = 1;
  std::vector<char> is_slow(table.pairs.size());
  for (const std::uint32_t pair : suspect.pairs) is_slow[pair] = 1;
  // Each switch has a table of its own. By the sender's and by receiver: the fast and the slow.
  std::map<std::pair<std::string_view, std::uint32_t>, std::array<std::size_t, 2>> counts;
  for (std::uint32_t index = 0; index < table.pairs.size(); ++index) {
    const PairTiming& pair = table.pairs[index];
    const std::vector<std::string>& switches = table.endpoints[pair.src].switches;
    if (is_home[pair.src] == is_home[pair.dst] || (switches.empty() && is_home[pair.src] == 0) ||
        (is_slow[index] == 0 && comparison.grade(index, suspect.symptom) != Grade::Normal)) {
      continue;
    }
    ++counts[{switches.empty() ? std::string_view() : switches.back(), pair.dst}][is_slow[index]];
  }
  std::size_t against = 0;
  std::size_t slow = 0;
  for (const auto& [way, count] : counts) {
    against += std::min(count[0], count[1]);
    slow += count[1];
  }
  return 5 * against <= slow ? Routing::ByDestination : Routing::ByConnection;
}

}  // namespace fabric_diag

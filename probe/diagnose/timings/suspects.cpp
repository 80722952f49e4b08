#include "diagnose/timings/suspects.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "diagnose/timings/candidates.hpp"
#include "diagnose/timings/shared_routes.hpp"

namespace fabric_diag {
namespace {

std::vector<Grade> grades_for(const Comparison& comparison, Symptom symptom) {
  std::vector<Grade> grades(comparison.table().pairs.size());
  for (std::uint32_t pair = 0; pair < grades.size(); ++pair)
    grades[pair] = comparison.grade(pair, symptom);
  if (comparison.heartbeats().empty() || symptom == Symptom::Stalls ||
      symptom == Symptom::Corruption)
    return grades;
  const std::vector<char> spoiled = pairs_spoiled_by_stalls(comparison);
  for (std::uint32_t pair = 0; pair < grades.size(); ++pair) {
    const Heartbeat* beat = comparison.heartbeat_of(pair);
    if (spoiled[pair] != 0 || (beat != nullptr && beat->is_stalling() && beat->stalls >= 2))
      grades[pair] = Grade::Unknown;
  }
  return grades;
}

class SuspectSearch : private Candidates {
 public:
  SuspectSearch(const Comparison& comparison, Symptom symptom, std::vector<Grade> grades)
      : Candidates(comparison, symptom, std::move(grades)),
        comparison_(comparison),
        table_(comparison.table()),
        symptom_(symptom) {}

  std::vector<Suspect> run(std::size_t most_new_pairs) {
    std::vector<Suspect> suspects;
    while (const auto best = best_candidate()) suspects.push_back(accept(*best));
    spare_switches_of_bad_cables(suspects);
    if (!table_.screened) add_nodes_with_few_pairs(suspects);
    add_lone_pairs(most_new_pairs, suspects);
    if (is_slowness(symptom_)) gather_shared_routes(comparison_, suspects);
    if (can_retest_alibis()) spare_pairs_with_a_slower_way_back(suspects);
    return suspects;
  }

 private:
  Suspect suspect_for(std::size_t index) const {
    const Part& one = part(index);
    return {symptom_, one.kind, one.sending, one.name, one.endpoints, {}};
  }

  // In a ring or torus a slow link spoils all that passes it, so only the nearest of the bad pairs
  // in each point at a link.
  void keep_nearest(std::vector<std::uint32_t>& pairs) const {
    using Distance = std::pair<int, int>;
    const auto distance = [&](std::uint32_t pair) {
      const PairWay& way = comparison_.group_of(pair).way;
      return Distance(way.fewest_hops, way.step_count() == way.fewest_hops ? 0 : 1);
    };
    const auto unit = [&](std::uint32_t pair) -> const std::string& {
      return table_.endpoints[table_.pairs[pair].src].unit.unit_name;
    };
    std::map<std::string, Distance> nearest;
    for (const std::uint32_t pair : pairs) {
      if (distance(pair).first == 0) continue;
      Distance& least = nearest.try_emplace(unit(pair), distance(pair)).first->second;
      least = std::min(least, distance(pair));
    }
    const auto is_farther = [&](std::uint32_t pair) {
      return distance(pair).first > 0 && distance(pair) > nearest[unit(pair)];
    };
    pairs.erase(std::remove_if(pairs.begin(), pairs.end(), is_farther), pairs.end());
  }

  bool is_bad_both_ways(std::size_t index) const {
    return accepted_.count(index ^ 1) != 0 || points_of(index ^ 1).has_value();
  }

  // With a map, one part that is bad both ways wins a tie with two that are each bad one way.
  std::optional<int> score(std::size_t index) const {
    const auto points = points_of(index);
    if (!points) return std::nullopt;
    return 2 * *points + (!table_.wiring.leaves.empty() && is_bad_both_ways(index) ? 1 : 0);
  }

  // Explaining pairs only takes them away, so a candidate that falls short once is dropped, and
  // one whose score has not fallen since it was ranked first is still the best.
  std::optional<std::size_t> best_candidate() {
    if (!ranked_) {
      for (std::size_t i = 0; i < paths().parts().size(); ++i) {
        if (const auto points = score(i)) ranking_.emplace(-*points, i);
      }
      ranked_ = true;
    }
    while (!ranking_.empty()) {
      const auto [old_rank, index] = *ranking_.begin();
      ranking_.erase(ranking_.begin());
      const auto points = score(index);
      if (points && -*points <= old_rank) return index;
      if (points) ranking_.emplace(-*points, index);
    }
    return std::nullopt;
  }

  // The cables that all of these pairs cross, and that convince as much as the part.
  std::vector<std::size_t> lanes_that_fit(std::size_t index,
                                          const std::vector<std::uint32_t>& pairs) const {
    std::map<std::size_t, std::size_t> crossings;
    for (const std::uint32_t pair : pairs) {
      paths().along(table_.pairs[pair], [&](std::size_t one) {
        if (part(one).kind == Culprit::Cable) ++crossings[one];
      });
    }
    std::vector<std::size_t> lanes;
    for (const auto& [lane, count] : crossings) {
      if (count == pairs.size() && points_of(lane) &&
          (is_bad_both_ways(lane) || !is_bad_both_ways(index))) {
        lanes.push_back(lane);
      }
    }
    return lanes;
  }

  // For each lane, a few pairs that crowding has left unjudged, and that not all lanes carry.
  std::vector<std::uint32_t> leads_among(const std::vector<std::size_t>& lanes) const {
    constexpr std::size_t kEnoughPairs = 4;
    std::vector<std::uint32_t> leads;
    for (const std::size_t lane : lanes) {
      if (lanes.size() == 1 && share_of(members_of(lane), 1).all >= static_cast<int>(kEnoughPairs))
        break;
      const std::size_t before = leads.size();
      for (const std::uint32_t pair : members_of(lane)) {
        std::size_t crossed = 0;
        paths().along(table_.pairs[pair], [&](std::size_t one) {
          crossed += std::count(lanes.begin(), lanes.end(), one);
        });
        if (table_.pairs[pair].sharers > 0 && comparison_.grade(pair, symptom_) == Grade::Unknown &&
            (lanes.size() == 1 || crossed < lanes.size())) {
          leads.push_back(pair);
        }
        if (leads.size() > before) break;
      }
    }
    return leads;
  }

  // While one cable explains all that was retested, the rest may only have been crowded.
  std::vector<std::uint32_t> lead_past_one_cable(const std::vector<std::uint32_t>& pairs) const {
    std::map<std::size_t, std::size_t> crossings;
    std::size_t retested = 0;
    for (const std::uint32_t pair : pairs) {
      if (table_.pairs[pair].retests == 0) continue;
      ++retested;
      paths().along(table_.pairs[pair], [&](std::size_t one) {
        if (part(one).kind == Culprit::Cable) ++crossings[one];
      });
    }
    if (retested == 0) return {};
    for (const std::uint32_t pair : pairs) {
      bool is_past = table_.pairs[pair].retests == 0;
      paths().along(table_.pairs[pair],
                    [&](std::size_t one) { is_past = is_past && crossings[one] < retested; });
      if (!is_past) continue;
      const auto explains = [&](const auto& lane) { return lane.second == retested; };
      if (std::any_of(crossings.begin(), crossings.end(), explains)) return {pair};
      break;
    }
    return {};
  }

  void add_cables(std::size_t index, Suspect& suspect) {
    if (table_.wiring.leaves.empty()) return;
    if (suspect.culprit == Culprit::Switch) {
      suspect.leads = lead_past_one_cable(suspect.pairs);
      return;
    }
    const std::vector<std::size_t> lanes = lanes_that_fit(index, suspect.pairs);
    if (lanes.empty() || (suspect.culprit == Culprit::Node && is_bad_both_ways(index))) return;
    if (suspect.culprit == Culprit::Node) suspect.rivals.swap(suspect.endpoints);
    suspect.culprit = Culprit::Cable;
    suspect.name.clear();
    suspect.leads = leads_among(lanes);
    for (const std::size_t lane : lanes) {
      suspect.cables.push_back(paths().cable_of(lane));
      accepted_.insert(lane);
    }
  }

  // A node's pairs that are far better than its bad ones may only have been disturbed, and would
  // clear it.
  std::vector<std::uint32_t> lead_to_an_alibi(std::size_t index) const {
    constexpr double kFarBetter = 1.5;
    constexpr int kEnoughRetested = 2;
    const double least = kFarBetter * level_of(index);
    double best = 0;
    std::vector<std::uint32_t> lead;
    int retested = 0;
    for (const std::uint32_t pair : members_of(index)) {
      const double share = comparison_.share_of_normal(pair, symptom_);
      if (grade(pair) == Grade::Unknown || share < least) continue;
      if (table_.pairs[pair].worst_retest_MBps > 0) {
        ++retested;
      } else if (share >= best) {
        best = share;
        lead = {pair};
      }
    }
    return retested < kEnoughRetested ? lead : std::vector<std::uint32_t>();
  }

  Suspect accept(std::size_t index) {
    // A pair far worse than its fellows has a second fault.
    const bool has_floor = table_.screened && symptom_ == Symptom::LowBandwidth;
    const double floor = has_floor ? 0.5 * level_of(index) : 0;
    Suspect suspect = suspect_for(index);
    for (const std::uint32_t pair : members_of(index)) {
      if (is_bad(pair) && comparison_.share_of_normal(pair, symptom_) >= floor)
        suspect.pairs.push_back(pair);
    }
    if (const auto alibis = alibis_of(index); can_retest_alibis() && !alibis.empty())
      suspect.alibi = alibis.front();
    if (can_retest_alibis() && suspect.culprit == Culprit::Node)
      suspect.leads = lead_to_an_alibi(index);
    add_cables(index, suspect);
    accepted_.insert(index);
    for (const std::uint32_t pair : suspect.pairs) explain(pair);
    explain_inside(index);
    return suspect;
  }

  // Pairs that only crowded a switch's other cables can make it convince first. Those over a cable
  // that is suspected too must not then confirm it.
  void spare_switches_of_bad_cables(std::vector<Suspect>& suspects) const {
    std::set<std::uint32_t> cables;
    for (const Suspect& suspect : suspects) {
      if (suspect.rivals.empty()) cables.insert(suspect.cables.begin(), suspect.cables.end());
    }
    if (cables.empty()) return;
    const auto crosses_one = [&](std::uint32_t pair) {
      bool crosses = false;
      paths().along(table_.pairs[pair], [&](std::size_t one) {
        crosses = crosses ||
                  (part(one).kind == Culprit::Cable && cables.count(paths().cable_of(one)) != 0);
      });
      return crosses;
    };
    for (Suspect& suspect : suspects) {
      std::vector<std::uint32_t>& pairs = suspect.pairs;
      if (suspect.culprit == Culprit::Switch)
        pairs.erase(std::remove_if(pairs.begin(), pairs.end(), crosses_one), pairs.end());
    }
    const auto is_spared = [](const Suspect& suspect) { return suspect.pairs.empty(); };
    suspects.erase(std::remove_if(suspects.begin(), suspects.end(), is_spared), suspects.end());
  }

  // A stream's acknowledgements take the way back, so a fault there can slow it too. Such pairs are
  // still retested, as several of them can show that the fault is a cable's.
  void spare_pairs_with_a_slower_way_back(std::vector<Suspect>& suspects) const {
    const auto is_named_pair = [&](const Suspect& suspect) {
      return suspect.culprit == Culprit::Pair && is_confirmed(suspect, comparison_);
    };
    if (std::none_of(suspects.begin(), suspects.end(), is_named_pair)) return;
    std::map<std::pair<std::uint32_t, std::uint32_t>, float> way_back_MBps;
    for (const Suspect& suspect : suspects) {
      if (suspect.culprit == Culprit::Pair || !is_confirmed(suspect, comparison_)) continue;
      for (const std::uint32_t index : suspect.pairs) {
        const PairTiming& pair = table_.pairs[index];
        way_back_MBps[{pair.dst, pair.src}] = pair.bandwidth_MBps;
      }
    }
    const auto is_spared = [&](const Suspect& suspect) {
      if (!is_named_pair(suspect)) return false;
      const PairTiming& pair = table_.pairs[suspect.pairs.front()];
      const auto back = way_back_MBps.find({pair.src, pair.dst});
      return back != way_back_MBps.end() && back->second < pair.bandwidth_MBps;
    };
    suspects.erase(std::remove_if(suspects.begin(), suspects.end(), is_spared), suspects.end());
  }

  // In a star or a ring a node has too few pairs to convince. It is to blame if it does well with
  // nobody, and its peer does.
  void add_nodes_with_few_pairs(std::vector<Suspect>& suspects) {
    const auto is_to_blame = [&](std::uint32_t end, std::uint32_t peer, bool sending) {
      return (!does_well(end, sending) && does_well(peer, !sending)) ||
             (!does_well(end) && does_well(peer));
    };
    std::map<std::size_t, std::vector<std::uint32_t>> by_candidate;
    for (std::uint32_t pair = 0; pair < table_.pairs.size(); ++pair) {
      if (grade(pair) != Grade::Outlier) continue;
      const PairTiming& ends = table_.pairs[pair];
      const bool sender = is_to_blame(ends.src, ends.dst, true);
      if (!sender && !is_to_blame(ends.dst, ends.src, false)) continue;
      by_candidate[sender ? 2 * ends.src : 2 * ends.dst + 1].push_back(pair);
      explain(pair);
    }
    std::set<std::uint32_t> blamed;
    for (auto& [candidate, pairs] : by_candidate) {
      suspects.emplace_back(suspect_for(candidate)).pairs = std::move(pairs);
      blamed.insert(suspects.back().endpoints.front());
    }
    for (std::uint32_t pair = 0; pair < table_.pairs.size() && !blamed.empty(); ++pair) {
      const auto explains = [&](std::uint32_t end) {
        return !does_well(end) && blamed.count(end) != 0;
      };
      if (is_bad(pair) && (explains(table_.pairs[pair].src) || explains(table_.pairs[pair].dst)))
        explain(pair);
    }
  }

  void add_lone_pairs(std::size_t most_new_pairs, std::vector<Suspect>& suspects) const {
    std::vector<std::uint32_t> lone;
    for (std::uint32_t pair = 0; pair < table_.pairs.size(); ++pair) {
      if (grade(pair) == Grade::Outlier) lone.push_back(pair);
    }
    keep_nearest(lone);
    std::vector<std::pair<double, std::uint32_t>> by_share;
    by_share.reserve(lone.size());
    for (const std::uint32_t pair : lone)
      by_share.emplace_back(comparison_.share_of_normal(pair, symptom_), pair);
    const auto is_retested = [&](const auto& one) { return table_.pairs[one.second].retests > 0; };
    const auto first_new = std::partition(by_share.begin(), by_share.end(), is_retested);
    if (static_cast<std::size_t>(by_share.end() - first_new) > most_new_pairs) {
      std::nth_element(first_new, first_new + most_new_pairs, by_share.end());
      by_share.erase(first_new + most_new_pairs, by_share.end());
    }
    std::sort(by_share.begin(), by_share.end());
    suspects.reserve(suspects.size() + by_share.size());
    for (const auto& [share, pair] : by_share) {
      const bool may_be_an_end =
          !does_well(table_.pairs[pair].src) && !does_well(table_.pairs[pair].dst);
      suspects.push_back({symptom_, Culprit::Pair, true, "", {}, {pair}, may_be_an_end});
    }
  }

  const Comparison& comparison_;
  const TimingTable& table_;
  Symptom symptom_;
  std::set<std::size_t> accepted_;
  std::set<std::pair<int, std::size_t>> ranking_;
  bool ranked_ = false;
};

}  // namespace

std::vector<Suspect> find_suspects(const Comparison& comparison, Symptom symptom,
                                   std::size_t most_new_pairs) {
  const bool is_a_failure = symptom == Symptom::NoContact || symptom == Symptom::Corruption;
  if (is_a_failure && !comparison.has_failures()) return {};
  if (symptom == Symptom::Stalls && comparison.heartbeats().empty()) return {};
  std::vector<Grade> grades = grades_for(comparison, symptom);
  if (std::all_of(grades.begin(), grades.end(), [](Grade one) { return one < Grade::Poor; }))
    return {};
  return SuspectSearch(comparison, symptom, std::move(grades)).run(most_new_pairs);
}

}  // namespace fabric_diag

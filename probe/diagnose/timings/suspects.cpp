#include "diagnose/timings/suspects.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "diagnose/timings/paths.hpp"
#include "diagnose/timings/shared_routes.hpp"

namespace fabric_diag {
namespace {

// The pairs that a fault of a part would spoil.
struct Candidate {
  std::vector<std::uint32_t> members;
  std::vector<std::uint32_t> inside;  // pairs that stay under the switch
  bool is_accepted = false;
};

struct BadShare {
  int bad = 0;
  int all = 0;
  void add(bool is_bad) {
    bad += is_bad ? 1 : 0;
    ++all;
  }
  bool at_least(double share) const { return bad >= share * all; }
};

constexpr double kConvincingShare = 0.7;

class SuspectSearch {
 public:
  SuspectSearch(const Comparison& comparison, Symptom symptom)
      : comparison_(comparison), table_(comparison.table()), symptom_(symptom) {
    grades_.resize(table_.pairs.size());
    for (std::uint32_t pair = 0; pair < grades_.size(); ++pair)
      grades_[pair] = comparison.grade(pair, symptom);
    if (comparison.heartbeats().empty() || symptom == Symptom::Stalls ||
        symptom == Symptom::Corruption) {
      return;
    }
    const std::vector<char> spoiled = pairs_spoiled_by_stalls(comparison);
    for (std::uint32_t pair = 0; pair < grades_.size(); ++pair) {
      const Heartbeat* beat = comparison.heartbeat_of(pair);
      if (spoiled[pair] != 0 || (beat != nullptr && beat->is_stalling() && beat->stalls >= 2))
        grades_[pair] = Grade::Unknown;
    }
  }

  std::vector<Suspect> run() {
    if (std::all_of(grades_.begin(), grades_.end(), [](Grade g) { return g < Grade::Poor; })) {
      return {};
    }
    const bool is_failure = symptom_ == Symptom::NoContact || symptom_ == Symptom::Corruption;
    candidates_.resize(paths_.emplace(table_, !is_failure, is_slowness()).parts().size());
    survey_ends();
    add_members();
    std::vector<Suspect> suspects;
    while (const auto best = best_candidate()) suspects.push_back(accept(*best));
    if (!table_.screened) add_nodes_with_few_pairs(suspects);
    add_lone_pairs(suspects);
    if (is_slowness()) gather_shared_routes(comparison_, suspects);
    return suspects;
  }

 private:
  bool is_slowness() const {
    return symptom_ == Symptom::LowBandwidth || symptom_ == Symptom::HighLatency;
  }
  bool is_bad(std::uint32_t pair) const { return grades_[pair] >= Grade::Poor; }
  const Part& part(std::size_t index) const { return paths_->parts()[index]; }
  const std::vector<std::uint32_t>& members_of(std::size_t index) const {
    return candidates_[index].members;
  }
  Suspect suspect_for(std::size_t index) const {
    const Part& one = part(index);
    return {symptom_, one.kind, one.sending, one.name, one.endpoints, {}};
  }

  void survey_ends() {
    std::vector<char> good(2 * table_.endpoints.size());
    bad_level_MBps_.resize(good.size());
    bad_pairs_.resize(table_.endpoints.size());
    for (std::uint32_t index = 0; index < grades_.size(); ++index) {
      const PairTiming& pair = table_.pairs[index];
      if (grades_[index] == Grade::Normal) good[2 * pair.src] = good[2 * pair.dst + 1] = 1;
      if (!is_bad(index)) continue;
      ++bad_pairs_[pair.src];
      ++bad_pairs_[pair.dst];
      if (symptom_ != Symptom::LowBandwidth) continue;
      for (const std::size_t end : {2 * pair.src, 2 * pair.dst + 1}) {
        bad_level_MBps_[end] = std::max(bad_level_MBps_[end], pair.bandwidth_MBps);
      }
    }
    does_well_ = std::move(good);
    const float highest = *std::max_element(bad_level_MBps_.begin(), bad_level_MBps_.end());
    const auto may_hide = [&](const PeerGroup& group) { return group.poor_below_MBps <= highest; };
    if (std::none_of(comparison_.groups().begin(), comparison_.groups().end(), may_hide))
      bad_level_MBps_.clear();  // which spares a look at each pair's group
  }

  // Whether it has a good pair, in this direction or in either.
  bool does_well(std::uint32_t endpoint, bool sending) const {
    return does_well_[Paths::node_part(endpoint, sending)] != 0;
  }
  bool does_well(std::uint32_t endpoint) const {
    return does_well(endpoint, true) || does_well(endpoint, false);
  }

  // A pair that an older peer or a thin uplink holds back cannot show that a node is faster.
  bool can_tell_of(std::size_t candidate, std::uint32_t pair) const {
    return candidate >= bad_level_MBps_.size() || bad_level_MBps_[candidate] == 0 || is_bad(pair) ||
           bad_level_MBps_[candidate] < comparison_.group_of(pair).poor_below_MBps;
  }

  // Listing every candidate's pairs would cost more than all the rest, so they are counted first,
  // and those that cannot convince stay empty.
  void add_members() {
    std::vector<BadShare> shares(candidates_.size());
    for (std::uint32_t pair = 0; pair < grades_.size(); ++pair) {
      if (grades_[pair] == Grade::Unknown) continue;
      paths_->along(table_.pairs[pair], [&, bad = is_bad(pair)](std::size_t one) {
        if (can_tell_of(one, pair)) shares[one].add(bad);
      });
    }
    const auto may_convince = [&](std::size_t one) {
      return shares[one].bad > 0 && shares[one].at_least(kConvincingShare);
    };
    std::vector<char> is_involved(table_.endpoints.size());
    for (std::size_t one = 0; one < candidates_.size(); ++one) {
      if (!may_convince(one)) continue;
      for (const std::uint32_t endpoint : part(one).endpoints) is_involved[endpoint] = 1;
      if (part(one).kind == Culprit::Cable) is_involved.assign(is_involved.size(), 1);
    }
    for (std::uint32_t pair = 0; pair < grades_.size(); ++pair) {
      const PairTiming& ends = table_.pairs[pair];
      if (is_involved[ends.src] == 0 && is_involved[ends.dst] == 0) continue;
      const std::size_t shared = paths_->along(ends, [&](std::size_t one) {
        if (may_convince(one) && can_tell_of(one, pair)) candidates_[one].members.push_back(pair);
      });
      if (shared == 0) continue;
      const std::size_t above = paths_->switches_above(ends.src)[shared - 1];
      for (const std::size_t one : {above, above + 1}) {
        if (may_convince(one)) candidates_[one].inside.push_back(pair);
      }
    }
  }

  BadShare share_of(const std::vector<std::uint32_t>& pairs, int least_retests = 0) const {
    BadShare share;
    for (const std::uint32_t pair : pairs) {
      if (grades_[pair] != Grade::Unknown && table_.pairs[pair].retests >= least_retests) {
        share.add(is_bad(pair));
      }
    }
    return share;
  }

  // A node needs bad pairs with two peers. A switch needs two nodes, and none that is fine.
  bool is_widespread(std::size_t index) const {
    const bool own_side = part(index).kind == Culprit::Switch;
    std::map<std::uint32_t, BadShare> by_node;
    for (const std::uint32_t pair : members_of(index)) {
      if (grades_[pair] == Grade::Unknown || (!own_side && !is_bad(pair))) continue;
      const PairTiming& ends = table_.pairs[pair];
      by_node[comparison_.node_of(part(index).sending == own_side ? ends.src : ends.dst)].add(
          is_bad(pair));
      if (!own_side && by_node.size() >= 2) return true;
    }
    return by_node.size() >= 2 && std::all_of(by_node.begin(), by_node.end(), [](const auto& node) {
             return node.second.at_least(0.5);
           });
  }

  // A pair says nothing against a node if its other end does well with nobody.
  bool fails_good_peers(std::size_t index) const {
    const bool sending = part(index).sending;
    BadShare share;
    for (const std::uint32_t pair : members_of(index)) {
      const PairTiming& ends = table_.pairs[pair];
      if (grades_[pair] != Grade::Unknown && does_well(sending ? ends.dst : ends.src, !sending))
        share.add(is_bad(pair));
    }
    return share.bad > 0 && share.at_least(kConvincingShare);
  }

  // Only a few pairs have a heartbeat, and they may all end at one bad node or switch.
  bool fails_good_peers_in_two_places(std::size_t index) const {
    std::set<std::vector<std::size_t>> places;
    for (const std::uint32_t pair : members_of(index)) {
      const PairTiming& ends = table_.pairs[pair];
      const std::uint32_t peer = part(index).sending ? ends.dst : ends.src;
      if (is_bad(pair) && does_well(peer)) places.insert(paths_->switches_above(peer));
    }
    return places.size() >= 2;
  }

  // In a ring or torus a slow link spoils all that passes it, and that may be most of a node's
  // pairs.
  bool does_well_next_door(std::size_t index) const {
    const Candidate& node = candidates_[index];
    return std::any_of(node.members.begin(), node.members.end(), [&](std::uint32_t pair) {
      return grades_[pair] == Grade::Normal && comparison_.group_of(pair).way.step_count() == 1;
    });
  }

  // For the same reason, only the nearest of the bad pairs in each point at a link.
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

  // How the part's bad pairs usually do, as a share of normal.
  double level_of(std::size_t index) const {
    std::vector<float> shares;
    for (const std::uint32_t pair : members_of(index)) {
      if (is_bad(pair)) shares.push_back(comparison_.share_of_normal(pair, symptom_));
    }
    return quantile(shares, 0.5);
  }

  // The pairs that do far better than the part's fault would let them, the best first.
  std::vector<std::uint32_t> alibis_of(std::size_t index) const {
    std::vector<std::uint32_t> good;
    if (!is_slowness() || part(index).kind == Culprit::Switch) return good;
    const auto share = [&](std::uint32_t pair) {
      return comparison_.share_of_normal(pair, symptom_);
    };
    const double least = std::max(0.87, level_of(index) / 0.85);
    for (const std::uint32_t pair : members_of(index)) {
      if (grades_[pair] == Grade::Normal && share(pair) >= least) good.push_back(pair);
    }
    std::stable_sort(good.begin(), good.end(), [&](auto a, auto b) { return share(a) > share(b); });
    return good;
  }

  bool can_retest_alibis() const { return table_.screened && symptom_ == Symptom::LowBandwidth; }

  // A slow cable can spoil most of a sound node's pairs. A few good timings may be flukes, unless a
  // retest bears one out, or they are with the node's neighbours.
  bool is_shown_good(std::size_t index) const {
    const std::vector<std::uint32_t> alibis = alibis_of(index);
    if (alibis.empty()) return false;
    if (can_retest_alibis()) {
      return std::any_of(alibis.begin(), alibis.end(), [&](std::uint32_t pair) {
        return table_.pairs[pair].worst_retest_MBps > 0;
      });
    }
    if (part(index).kind == Culprit::Cable) return 10 * alibis.size() > members_of(index).size();
    const std::uint32_t node = part(index).endpoints.front();
    const std::vector<std::size_t>& home = paths_->switches_above(node);
    const auto peer_of = [&](std::uint32_t pair) {
      return table_.pairs[pair].src + table_.pairs[pair].dst - node;
    };
    if (home.empty()) return has_slow_routes_like(alibis, peer_of);
    const auto is_at_home = [&](std::uint32_t pair) {
      return grades_[pair] != Grade::Unknown && paths_->switches_above(peer_of(pair)) == home;
    };
    const auto good = std::count_if(alibis.begin(), alibis.end(), is_at_home);
    return good > 0 &&
           good == std::count_if(members_of(index).begin(), members_of(index).end(), is_at_home);
  }

  // Without a topology, neighbours show by having more bad pairs than most nodes.
  template <class PeerOf>
  bool has_slow_routes_like(const std::vector<std::uint32_t>& alibis, PeerOf peer_of) const {
    std::vector<float> counts = bad_pairs_;
    const double usual = quantile(counts, 0.4);
    BadShare like;
    for (const std::uint32_t pair : alibis) like.add(bad_pairs_[peer_of(pair)] > usual + 1);
    return like.all >= 2 && like.at_least(kConvincingShare);
  }

  // Empty unless it convinces.
  std::optional<int> points_of(std::size_t index) const {
    const Culprit kind = part(index).kind;
    const BadShare share = share_of(members_of(index));
    if (share.bad == 0 || !share.at_least(kConvincingShare) ||
        !share_of(members_of(index), 1).at_least(kConvincingShare) ||
        (kind != Culprit::Cable && !is_widespread(index)) ||
        (kind == Culprit::Node && (does_well_next_door(index) || !fails_good_peers(index))) ||
        (kind == Culprit::Switch && symptom_ == Symptom::Stalls &&
         !fails_good_peers_in_two_places(index)) ||
        is_shown_good(index)) {
      return std::nullopt;
    }
    const BadShare inside = share_of(candidates_[index].inside);
    return share.bad - 3 * (share.all - share.bad) +
           (inside.at_least(kConvincingShare) ? inside.bad : 0);
  }

  bool is_bad_both_ways(std::size_t index) const {
    return candidates_[index ^ 1].is_accepted || points_of(index ^ 1).has_value();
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
      for (std::size_t i = 0; i < candidates_.size(); ++i) {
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
      paths_->along(table_.pairs[pair], [&](std::size_t one) {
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
        paths_->along(table_.pairs[pair], [&](std::size_t one) {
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

  void add_cables(std::size_t index, Suspect& suspect) {
    if (suspect.culprit == Culprit::Switch || table_.wiring.leaves.empty()) return;
    const std::vector<std::size_t> lanes = lanes_that_fit(index, suspect.pairs);
    if (lanes.empty() || (suspect.culprit == Culprit::Node && is_bad_both_ways(index))) return;
    if (suspect.culprit == Culprit::Node) suspect.rivals.swap(suspect.endpoints);
    suspect.culprit = Culprit::Cable;
    suspect.name.clear();
    suspect.leads = leads_among(lanes);
    for (const std::size_t lane : lanes) {
      suspect.cables.push_back(paths_->cable_of(lane));
      candidates_[lane].is_accepted = true;
    }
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
    add_cables(index, suspect);
    candidates_[index].is_accepted = true;
    for (const std::uint32_t pair : suspect.pairs) grades_[pair] = Grade::Unknown;
    if (share_of(candidates_[index].inside).at_least(kConvincingShare)) {
      for (const std::uint32_t pair : candidates_[index].inside) grades_[pair] = Grade::Unknown;
    }
    return suspect;
  }

  // In a star or a ring a node has too few pairs to convince. It is to blame if it does well with
  // nobody, and its peer does.
  void add_nodes_with_few_pairs(std::vector<Suspect>& suspects) {
    const auto is_to_blame = [&](std::uint32_t end, std::uint32_t peer, bool sending) {
      return (!does_well(end, sending) && does_well(peer, !sending)) ||
             (!does_well(end) && does_well(peer));
    };
    std::map<std::size_t, std::vector<std::uint32_t>> by_candidate;
    for (std::uint32_t pair = 0; pair < grades_.size(); ++pair) {
      if (grades_[pair] != Grade::Outlier) continue;
      const PairTiming& ends = table_.pairs[pair];
      const bool sender = is_to_blame(ends.src, ends.dst, true);
      if (!sender && !is_to_blame(ends.dst, ends.src, false)) continue;
      by_candidate[sender ? 2 * ends.src : 2 * ends.dst + 1].push_back(pair);
      grades_[pair] = Grade::Unknown;
    }
    std::set<std::uint32_t> blamed;
    for (auto& [candidate, pairs] : by_candidate) {
      suspects.emplace_back(suspect_for(candidate)).pairs = std::move(pairs);
      blamed.insert(suspects.back().endpoints.front());
    }
    for (std::uint32_t pair = 0; pair < grades_.size() && !blamed.empty(); ++pair) {
      const auto explains = [&](std::uint32_t end) {
        return !does_well(end) && blamed.count(end) != 0;
      };
      if (is_bad(pair) && (explains(table_.pairs[pair].src) || explains(table_.pairs[pair].dst)))
        grades_[pair] = Grade::Unknown;
    }
  }

  void add_lone_pairs(std::vector<Suspect>& suspects) const {
    std::vector<std::uint32_t> lone;
    for (std::uint32_t pair = 0; pair < grades_.size(); ++pair) {
      if (grades_[pair] == Grade::Outlier) lone.push_back(pair);
    }
    keep_nearest(lone);
    std::stable_sort(lone.begin(), lone.end(), [&](std::uint32_t a, std::uint32_t b) {
      return comparison_.share_of_normal(a, symptom_) < comparison_.share_of_normal(b, symptom_);
    });
    for (const std::uint32_t pair : lone) {
      const bool may_be_an_end =
          !does_well(table_.pairs[pair].src) && !does_well(table_.pairs[pair].dst);
      suspects.push_back({symptom_, Culprit::Pair, true, "", {}, {pair}, may_be_an_end});
    }
  }

  const Comparison& comparison_;
  const TimingTable& table_;
  Symptom symptom_;
  std::vector<Grade> grades_;  // Unknown once explained
  std::optional<Paths> paths_;
  std::vector<Candidate> candidates_;  // by part
  std::vector<char> does_well_;        // by node's part
  std::vector<float> bad_level_MBps_;  // likewise: the best of its bad pairs
  std::vector<float> bad_pairs_;       // by endpoint
  std::set<std::pair<int, std::size_t>> ranking_;
  bool ranked_ = false;
};

}  // namespace

std::vector<Suspect> find_suspects(const Comparison& comparison, Symptom symptom) {
  const bool is_a_failure = symptom == Symptom::NoContact || symptom == Symptom::Corruption;
  if (is_a_failure && !comparison.has_failures()) return {};
  if (symptom == Symptom::Stalls && comparison.heartbeats().empty()) return {};
  return SuspectSearch(comparison, symptom).run();
}

}  // namespace fabric_diag

#include "diagnose/timings/candidates.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace fabric_diag {
namespace {

constexpr double kConvincingShare = 0.7;

std::uint32_t peer_in(const PairTiming& pair, std::uint32_t end) {
  return pair.src == end ? pair.dst : pair.src;
}

}  // namespace

Candidates::Candidates(const Comparison& comparison, Symptom symptom, std::vector<Grade> grades)
    : comparison_(comparison),
      table_(comparison.table()),
      symptom_(symptom),
      grades_(std::move(grades)),
      paths_(table_, is_slowness(symptom) || symptom == Symptom::Stalls, is_slowness(symptom)),
      candidates_(paths_.parts().size()) {
  survey_ends();
  add_members();
}

void Candidates::explain_inside(std::size_t index) {
  if (!share_of(candidates_[index].inside).at_least(kConvincingShare)) return;
  for (const std::uint32_t pair : candidates_[index].inside) explain(pair);
}

void Candidates::survey_ends() {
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

// A pair that an older peer or a thin uplink holds back cannot show that a node is faster.
bool Candidates::can_tell_of(std::size_t candidate, std::uint32_t pair) const {
  return candidate >= bad_level_MBps_.size() || bad_level_MBps_[candidate] == 0 || is_bad(pair) ||
         bad_level_MBps_[candidate] < comparison_.group_of(pair).poor_below_MBps;
}

// Listing every candidate's pairs would cost more than all the rest, so they are counted first,
// and those that cannot convince stay empty.
void Candidates::add_members() {
  std::vector<BadShare> shares(candidates_.size());
  for (std::uint32_t pair = 0; pair < grades_.size(); ++pair) {
    if (grades_[pair] == Grade::Unknown) continue;
    paths_.along(table_.pairs[pair], [&, bad = is_bad(pair)](std::size_t one) {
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
    const std::size_t shared = paths_.along(ends, [&](std::size_t one) {
      if (may_convince(one) && can_tell_of(one, pair)) candidates_[one].members.push_back(pair);
    });
    if (shared == 0) continue;
    const std::size_t above = paths_.switches_above(ends.src)[shared - 1];
    for (const std::size_t one : {above, above + 1}) {
      if (may_convince(one)) candidates_[one].inside.push_back(pair);
    }
  }
}

BadShare Candidates::share_of(const std::vector<std::uint32_t>& pairs, int least_retests) const {
  BadShare share;
  for (const std::uint32_t pair : pairs) {
    if (grades_[pair] != Grade::Unknown && table_.pairs[pair].retests >= least_retests) {
      share.add(is_bad(pair));
    }
  }
  return share;
}

// A node needs bad pairs with two peers. A switch needs two nodes, and none that is fine.
bool Candidates::is_widespread(std::size_t index) const {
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
bool Candidates::fails_good_peers(std::size_t index) const {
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
bool Candidates::fails_good_peers_in_two_places(std::size_t index) const {
  std::set<std::vector<std::size_t>> places;
  for (const std::uint32_t pair : members_of(index)) {
    const PairTiming& ends = table_.pairs[pair];
    const std::uint32_t peer = part(index).sending ? ends.dst : ends.src;
    if (is_bad(pair) && does_well(peer)) places.insert(paths_.switches_above(peer));
  }
  return places.size() >= 2;
}

// In a ring or torus a slow link spoils all that passes it, and that may be most of a node's
// pairs.
bool Candidates::does_well_next_door(std::size_t index) const {
  const Candidate& node = candidates_[index];
  return std::any_of(node.members.begin(), node.members.end(), [&](std::uint32_t pair) {
    return grades_[pair] == Grade::Normal && comparison_.group_of(pair).way.step_count() == 1;
  });
}

double Candidates::level_of(std::size_t index) const {
  std::vector<float> shares;
  for (const std::uint32_t pair : members_of(index)) {
    if (is_bad(pair)) shares.push_back(comparison_.share_of_normal(pair, symptom_));
  }
  return quantile(shares, 0.5);
}

std::vector<std::uint32_t> Candidates::alibis_of(std::size_t index) const {
  std::vector<std::uint32_t> good;
  if (!is_slowness(symptom_) || part(index).kind == Culprit::Switch) return good;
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

// A slow cable can spoil most of a sound node's pairs. A few good timings may be flukes, unless a
// retest bears one out, or they are with the node's neighbours.
bool Candidates::is_shown_good(std::size_t index) const {
  const std::vector<std::uint32_t> alibis = alibis_of(index);
  if (alibis.empty()) return false;
  if (can_retest_alibis()) {
    return std::any_of(alibis.begin(), alibis.end(), [&](std::uint32_t pair) {
      return table_.pairs[pair].worst_retest_MBps > 0;
    });
  }
  if (part(index).kind == Culprit::Cable) return 10 * alibis.size() > members_of(index).size();
  const std::uint32_t node = part(index).endpoints.front();
  const std::vector<std::size_t>& home = paths_.switches_above(node);
  if (home.empty()) return has_slow_routes_like(alibis, node);
  const auto is_at_home = [&](std::uint32_t pair) {
    return grades_[pair] != Grade::Unknown &&
           paths_.switches_above(peer_in(table_.pairs[pair], node)) == home;
  };
  const auto good = std::count_if(alibis.begin(), alibis.end(), is_at_home);
  return good > 0 &&
         good == std::count_if(members_of(index).begin(), members_of(index).end(), is_at_home);
}

// Without a topology, neighbours show by having more bad pairs than most nodes.
bool Candidates::has_slow_routes_like(const std::vector<std::uint32_t>& alibis,
                                      std::uint32_t node) const {
  std::vector<float> counts = bad_pairs_;
  const double usual = quantile(counts, 0.4);
  BadShare like;
  for (const std::uint32_t pair : alibis)
    like.add(bad_pairs_[peer_in(table_.pairs[pair], node)] > usual + 1);
  return like.all >= 2 && like.at_least(kConvincingShare);
}

std::optional<int> Candidates::points_of(std::size_t index) const {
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

}  // namespace fabric_diag

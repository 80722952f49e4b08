// Who meets whom, and when.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

namespace fabric_diag {

// The circle method: every slot meets every other once, in as few rounds as possible.
constexpr int round_count(int slots) { return slots % 2 == 0 ? slots - 1 : slots; }

// -1 for a slot that sits the round out. Rounds -1, -2 and -3 are extra: they pair neighbours,
// which the circle does only in a few pairs of each round.
constexpr int partner_in_round(int slot, int round, int slots) {
  if (round < 0) return (slot ^ -round) < slots ? slot ^ -round : -1;
  const int circle = round_count(slots);
  if (slot == circle) return round;
  if (slot == round) return circle < slots ? circle : -1;
  return (2 * round - slot + circle) % circle;
}

// Consecutive slots form groups, and a group's first half meets its second, place by place.
constexpr int partner_in_group(int slot, int group, int slots) {
  const int partner = slot % group < group / 2 ? slot + group / 2 : slot - group / 2;
  return partner < slots ? partner : -1;
}

struct Match {
  int sender = 0;
  int receiver = 0;
  int turn = 0;  // a rank has one match in each, at most

  auto fields() { return std::tie(sender, receiver, turn); }
};

// It goes to every node, so listing a whole round's matches would cost the square of their number.
struct Schedule {
  std::vector<Match> listed;  // in the order of their turns
  // Or one round in each turn, among the ranks first_rank .. first_rank + slots - 1.
  std::vector<int> rounds = {};
  int slots = 0;
  int first_rank = 0;
  int group = 0;               // if not 0, the slots are paired in groups of this size
  std::vector<int> skip = {};  // ranks whose matches are left out
  int waves = 1;               // a turn's matches are dealt into this many, one after the other

  auto fields() { return std::tie(listed, rounds, slots, first_rank, group, skip, waves); }

  int turns() const {
    return listed.empty() ? static_cast<int>(rounds.size()) : listed.back().turn + 1;
  }
  // Counted through all turns. Neighbours get different ones, since they share an uplink.
  int wave_of(const Match& match) const {
    int place = match.receiver - first_rank;
    if (!rounds.empty()) {
      const int circle = round_count(slots);
      const int past_round = (place - rounds[match.turn] + circle) % circle;
      place = std::min(past_round, circle - past_round);
    }
    return match.turn * waves + place % waves;
  }

  // -1 if it has none.
  int partner_of(int rank, int turn) const {
    const int slot = rank - first_rank;
    if (slot < 0 || slot >= slots) return -1;
    const int other = group > 0 ? partner_in_group(slot, group, slots)
                                : partner_in_round(slot, rounds[turn], slots);
    const auto is_either = [&](int one) { return one == rank || one == first_rank + other; };
    return other < 0 || std::any_of(skip.begin(), skip.end(), is_either) ? -1 : first_rank + other;
  }

  std::vector<Match> matches_of(int rank) const {
    std::vector<Match> own;
    for (const Match& match : listed) {
      if (match.sender == rank || match.receiver == rank) own.push_back(match);
    }
    for (int turn = 0; turn < static_cast<int>(rounds.size()); ++turn) {
      const int peer = partner_of(rank, turn);
      if (peer >= 0) own.push_back({std::min(rank, peer), std::max(rank, peer), turn});
    }
    return own;
  }

  std::vector<Match> matches() const {
    std::vector<Match> all = listed;
    for (int turn = 0; turn < static_cast<int>(rounds.size()); ++turn) {
      for (int rank = first_rank; rank < first_rank + slots; ++rank) {
        if (const int peer = partner_of(rank, turn); peer > rank) all.push_back({rank, peer, turn});
      }
    }
    return all;
  }
};

}  // namespace fabric_diag

// The circle method: every slot meets every other once, in as few rounds as possible.
#pragma once

namespace fabric_diag {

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

}  // namespace fabric_diag

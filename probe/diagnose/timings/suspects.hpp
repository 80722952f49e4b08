// Finds the smallest set of switches, cables, nodes and pairs that explains the bad pairs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/timings/comparison.hpp"

namespace fabric_diag {

struct Suspect {
  Symptom symptom = Symptom::LowBandwidth;
  Culprit culprit = Culprit::Pair;
  bool sending = true;  // for a node or switch: what leaves it is bad, rather than what enters
  std::string name;     // the host or the switch; of a cable without a map, its switch if known
  std::vector<std::uint32_t> endpoints;  // the node's, or those under the switch
  std::vector<std::uint32_t> pairs;      // the bad pairs that it explains
  bool may_be_an_end = false;            // of a pair: neither node was seen to do well with another
  std::vector<std::uint32_t> cables = {};  // with a map, those that fit
  // Of a cable: the nodes whose switch or, with a map, whose own link fits as well.
  std::vector<std::uint32_t> rivals = {};
  // A pair that crosses it and seems to do well. If a retest bears that out, it is innocent.
  std::optional<std::uint32_t> alibi = {};
  // Pairs whose retests would show more exactly where the fault lies.
  std::vector<std::uint32_t> leads = {};
};

// The widest first, then the worst. Of the lone pairs that have had no retest, only so many.
std::vector<Suspect> find_suspects(const Comparison& comparison, Symptom symptom,
                                   std::size_t most_new_pairs = SIZE_MAX);

// The probe's own traffic slows many nodes at once, so a few that look slow must be settled.
bool has_few_nodes(const std::vector<Suspect>& suspects, const Comparison& comparison);

// The few pairs whose retests decide about the suspect.
std::vector<std::uint32_t> witnesses_of(const Suspect& suspect, const TimingTable& table);

int retests_to_confirm(Symptom symptom);
bool is_confirmed(const Suspect& suspect, const Comparison& comparison);

// By pair: it passes a part that is known to stall, so that its other figures say nothing.
std::vector<char> pairs_spoiled_by_stalls(const Comparison& comparison);

}  // namespace fabric_diag

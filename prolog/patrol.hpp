// Has `verify` test idle suspects, and then the idle nodes that were measured longest ago.
#pragma once

#include "prolog/cluster.hpp"
#include "prolog/verify.hpp"

namespace fabric_diag {

struct PatrolRound {
  Nodes tested;
  Nodes peers;
  std::string partition;
};

// How many nodes a round may hold: the site's share, but a pair and its two peers at least.
std::size_t patrol_cap(const HistoryConfig& config, std::size_t cluster_nodes);

// For the first of `suspects` that are idle, as many as leave room for their partners and peers.
// Empty if none can be tested now.
PatrolRound round_for_suspects(const Nodes& suspects, const SuspectList& list,
                               const NodeStates& states, std::size_t cap);

// For the first of `oldest_first` that are idle, in a partition that has enough of them.
PatrolRound round_for_routine(const Nodes& oldest_first, const NodeStates& states, std::size_t cap);

// Takes the partition, the wait and the launch from `options`. The worst of its rounds' verdicts.
Verdict patrol(VerifyOptions options, const Config& config);

}  // namespace fabric_diag

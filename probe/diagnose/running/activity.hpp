// Whether an inspected job computes, communicates or is stuck. A rank that waits in MPI spins, so
// CPU use alone never decides it.
#pragma once

#include "model/inspection.hpp"

namespace fabric_diag {

enum class Conduct { Working, Polling, Asleep, Stopped, Traced, Ended };

Conduct conduct_of(const WatchedRank& rank, double window_seconds);
// Over RDMA and shared memory, MPI polls without ever entering the kernel. If it is linked
// statically, even samples do not show that.
bool may_spin_unseen(const WatchedRank& rank, std::size_t ranks_on_node);
// The share of its CPU time that it spent waiting in MPI.
double polling_share_of(const WatchedRank& rank, double window_seconds);

// Lists only a few of the ranks that poll. In a hang that is nearly all.
void fold_polling_ranks(NodeWatch& node, double window_seconds);

struct SeenRank {
  const NodeWatch* node;
  const WatchedRank* rank;
  Conduct conduct;
};
using SeenRanks = std::vector<SeenRank>;

// They point into `inspection`.
SeenRanks ranks_seen(const Inspection& inspection);
SeenRanks ranks_that_are(Conduct conduct, const SeenRanks& ranks);
// Those asleep outside MPI while others wait in it; none unless they are at most half of all.
SeenRanks stragglers_among(const SeenRanks& ranks);

std::vector<std::string> hosts_of(const SeenRanks& ranks);
// "rank 12 on cn4", "ranks 2-3 on cn[1-2]", "63 ranks".
std::string ranks_text(const SeenRanks& ranks);

Activity find_activity(const Inspection& inspection);

}  // namespace fabric_diag

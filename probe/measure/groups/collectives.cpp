#include "measure/groups/collectives.hpp"

#include <cmath>

#include "diagnose/groups/collectives.hpp"
#include "diagnose/timings/comparison.hpp"
#include "measure/groups/member_search.hpp"

namespace fabric_diag {
namespace {

constexpr double kCollectiveSeconds = 0.02;
// An alltoall may connect every rank to every other, which past this takes gigabytes on a node.
constexpr int kMostTimedAlltoallRanks = 4096;

double pair_MBps(const TimingTable& table, double quantile_of_pairs) {
  std::vector<float> rates;
  rates.reserve(table.pairs.size());
  for (const PairTiming& pair : table.pairs) rates.push_back(pair.bandwidth_MBps);
  return quantile(rates, quantile_of_pairs);
}

// A longer one is no hang, however slow the links.
double slowest_seconds(const CollectiveTiming& timing, int ranks, double slowest_MBps) {
  const double copies = timing.call == CollectiveCall::Alltoall ? ranks : 1;
  // A linear algorithm sends every rank's data through one link, twice.
  const double one_call = 2 * copies * timing.bytes * ranks / (1e6 * std::max(slowest_MBps, 1.0));
  return 3 * one_call + 30e-6 * timing.plain_us;
}

void time_once(Teams& teams, int ranks, double slowest_MBps, CollectiveTiming& timing) {
  for (const bool is_plain : {true, false}) {
    const TeamSample sample =
        teams.run(experiment_for(timing, is_plain), kCollectiveSeconds, teams.all(), ranks,
                  slowest_seconds(timing, ranks, slowest_MBps));
    if (sample.status == TeamStatus::Untested) return;
    float& best = is_plain ? timing.plain_us : timing.call_us;
    if (!is_plain || sample.status != TeamStatus::Timed) timing.status = sample.status;
    if (timing.has_failed()) {
      timing.failed_in = is_plain ? TeamStage::PlainMessages : TeamStage::Call;
      timing.call_us = 0;
      return;
    }
    best = least_measured(best, static_cast<float>(sample.mean_latency_us()));
  }
}

}  // namespace

experiment::Collective experiment_for(const CollectiveTiming& timing, bool is_plain) {
  using Call = experiment::Collective::Call;
  const Call call = timing.call == CollectiveCall::Barrier     ? Call::Barrier
                    : timing.call == CollectiveCall::Allreduce ? Call::Allreduce
                                                               : Call::Alltoall;
  return {call, timing.bytes, is_plain};
}

std::vector<CollectiveTiming> choose_collectives(int ranks, const TimingTable& pairs) {
  // Only two sizes, so that runs on one fabric can be compared.
  const int large = pair_MBps(pairs, 0.5) < 500 ? 128 << 10 : 1 << 20;
  std::vector<CollectiveTiming> chosen{{CollectiveCall::Barrier, 0},
                                       {CollectiveCall::Allreduce, 8},
                                       {CollectiveCall::Allreduce, large}};
  int for_each_peer = 8 << 10;
  while (for_each_peer > large / ranks) for_each_peer /= 2;
  if (ranks <= kMostTimedAlltoallRanks) chosen.push_back({CollectiveCall::Alltoall, for_each_peer});
  return chosen;
}

void time_collectives(Teams& teams, int ranks, const TimingTable& pairs,
                      std::vector<CollectiveTiming>& timings) {
  constexpr int kMostTries = 3;
  const double slowest_MBps = pair_MBps(pairs, 0);
  if (const TeamStatus met = teams.run(experiment::Meeting{}, 0, teams.all(), ranks).status;
      met > TeamStatus::Timed) {
    timings.front().status = met;
    timings.front().failed_in = TeamStage::Communicator;
  }
  for (CollectiveTiming& timing : timings) {
    for (int tries = 0; tries < kMostTries && !timing.has_failed(); ++tries) {
      if (tries < 2 || timing.slowdown() > kNotableSlowdown)
        time_once(teams, ranks, slowest_MBps, timing);
    }
  }
}

CollectiveTests test_collectives(Teams& teams, int ranks, const TimingTable& pairs,
                                 bool seeks_nodes) {
  CollectiveTests tests;
  tests.ranks = ranks;
  tests.timings = choose_collectives(tests.ranks, pairs);
  time_collectives(teams, tests.ranks, pairs, tests.timings);
  const auto has_failed = std::mem_fn(&CollectiveTiming::has_failed);
  if (std::any_of(tests.timings.begin(), tests.timings.end(), has_failed)) return tests;
  if (seeks_nodes) find_slow_members(teams, pairs, tests);
  tests.ran_out_of_time =
      !teams.can_go_on() && std::none_of(tests.timings.begin(), tests.timings.end(), has_failed);
  return tests;
}

}  // namespace fabric_diag

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "cpu_clock.hpp"
#include "made_up_fabric.hpp"
#include "played_ranks.hpp"

namespace fabric_diag {
namespace {

// Ranks on a fabric where some pairs' way is down for a part of each period. A packet that is lost
// is sent again as TCP does it.
class FlappingRanks : public PlayedRanks {
 public:
  explicit FlappingRanks(MadeUpFabric made_up)
      : PlayedRanks(made_up.placement.size()), fabric(std::move(made_up)) {}

  bool usable() const override { return clock < ends_at; }

  MadeUpFabric fabric;
  MadeUpFabric::Pairs flaps = [](int, int) { return false; };
  MadeUpFabric::Pairs resends = flaps;
  double down = 0.15;
  double period = 0.5;
  double heals_at = 1e9;
  double ends_at = 1e9;
  double clock = 0;
  int absent = -1;
  int heartbeat_orders = 0;

 private:
  bool is_down(double time) const { return time < heals_at && std::fmod(time, period) < down; }

  void play(const Order& order, Wave& wave) override {
    heartbeat_orders += std::holds_alternative<experiment::Heartbeat>(order.experiment) ? 1 : 0;
    double end = clock;
    for (auto& [match, one, other] : wave) {
      end = std::max(end, pass(order, match, one));
      other = one;
      if (match.sender == absent || match.receiver == absent) {
        (match.sender == absent ? one : other).waits = {0, 0, 0, 0.3};
        (match.sender == absent ? other : one).waits = {1, 0.3, 0.3, 0};
      }
    }
    clock = end + 0.002;
  }

  // Returns when it ended.
  double pass(const Order& order, const Match& match, Reading& reading) const {
    const auto* transfer = std::get_if<experiment::Transfer>(&order.experiment);
    const bool is_hit = flaps(match.sender, match.receiver) || flaps(match.receiver, match.sender);
    const double end = clock + duration_of(order.experiment);
    double time = clock;
    for (; time - (transfer == nullptr ? 0 : reading.waits.seconds) < end; time += 0.002) {
      double waited = 0;
      for (double pause = 0.207; is_hit && is_down(time + waited) && waited < 9; pause *= 2)
        waited += pause;
      if (waited == 0) continue;
      const bool misses = time == clock && order.schedule.turns() > 1;
      const bool gave_up = misses || waited > order.patience_seconds;
      waited = std::min(waited, misses ? kLateRankSeconds : order.patience_seconds);
      time += waited;
      reading.waits = {reading.waits.count + 1, reading.waits.seconds + waited,
                       std::max(reading.waits.longest_seconds, waited), 0};
      if (gave_up) reading.progress = misses ? Progress::Missed : Progress::NoContact;
      if (gave_up) return time;
    }
    if (transfer == nullptr) return time;
    reading.latency_us = 1;
    reading.resends = resends(match.sender, match.receiver) ? 9 : 0;
    if (transfer->stream_seconds > 0) {
      reading.bandwidth_MBps =
          fabric.bandwidth_MBps(match.sender, match.receiver) * (reading.waits.count > 0 ? 0.1 : 1);
    }
    return time;
  }

  CpuClock clock_;
};

TimingJudgement judged_after_probe(FlappingRanks& ranks, const std::string& old_suspect = "") {
  PlayedProbe played(ranks, ranks.fabric.placement);
  if (!old_suspect.empty()) played.probe.stalls().suspect({{old_suspect, {}}});
  return played.run();
}

MadeUpFabric::Pairs pairs_of_node(int node) {
  return [node](int src, int dst) { return src == node || dst == node; };
}

TEST(Stalls, AFlappingNodeIsNamedAlone) {
  std::mt19937 random(13);
  for (int run = 0; run < 200; ++run) {
    const int nodes = 3 + static_cast<int>(random() % 14);
    const int flapper = static_cast<int>(random() % nodes);
    FlappingRanks ranks{MadeUpFabric(nodes, run % 2 == 0 ? 4 : 0)};
    ranks.flaps = pairs_of_node(flapper);
    ranks.period = 0.1 + 0.001 * static_cast<double>(random() % 1900);
    ranks.down = ranks.period * (0.2 + 0.001 * static_cast<double>(random() % 300));
    ranks.clock = ranks.period - 0.05;
    const TimingJudgement judgement = judged_after_probe(ranks);
    EXPECT_THAT(accusations(judgement.findings),
                testing::ElementsAre("unstable-link n" + std::to_string(flapper)))
        << nodes << " nodes, down " << ranks.down << " of " << ranks.period;
  }
}

TEST(Stalls, AFlappingCableIsThePairsAndNeitherEnds) {
  for (const int nodes : {2, 3, 4, 8}) {
    FlappingRanks ranks{MadeUpFabric(nodes)};
    ranks.flaps = [](int src, int dst) { return src == 0 && dst == 1; };
    ranks.down = 0.02;
    ranks.period = 0.04;
    EXPECT_THAT(accusations(judged_after_probe(ranks).findings),
                testing::ElementsAre("unstable-link n0,n1"))
        << nodes;
  }
}

TEST(Stalls, AFlappingUplinkIsNoNodesFault) {
  for (const int known_leaf_size : {4, 0}) {
    FlappingRanks ranks{MadeUpFabric(16, known_leaf_size)};
    ranks.flaps = [](int src, int dst) { return src < 4 && dst >= 4; };
    const TimingJudgement judgement = judged_after_probe(ranks);
    const std::vector<std::string> accused = accusations(judgement.findings);
    EXPECT_TRUE(judgement.undecided || !accused.empty());
    if (known_leaf_size > 0) {
      EXPECT_THAT(accused, testing::ElementsAre("unstable-link n0,n1,n2,n3"));
    } else {
      EXPECT_THAT(accused, testing::Each(testing::MatchesRegex("unstable-link n[0-3],n[0-9]+")));
    }
  }
}

TEST(Stalls, WhatAllPairsShareBlamesNobodyAndIsNotOk) {
  FlappingRanks ranks{MadeUpFabric(6)};
  ranks.flaps = [](int, int) { return true; };
  const TimingJudgement judgement = judged_after_probe(ranks);
  EXPECT_THAT(accusations(judgement.findings), testing::IsEmpty());
  EXPECT_TRUE(judgement.undecided);
}

TEST(Stalls, ASlowNodeIsNamedBesideAFlappingOne) {
  FlappingRanks ranks{MadeUpFabric(8)};
  ranks.flaps = pairs_of_node(2);
  ranks.fabric.slow_down(pairs_of_node(5), 0.7);
  EXPECT_THAT(accusations(judged_after_probe(ranks).findings),
              testing::UnorderedElementsAre("unstable-link n2", "slow-node n5"));
}

TEST(Stalls, OneHiccupIsANote) {
  FlappingRanks ranks{MadeUpFabric(8)};
  ranks.flaps = pairs_of_node(2);
  ranks.heals_at = 0.1;
  const TimingJudgement judgement = judged_after_probe(ranks);
  ASSERT_EQ(judgement.findings.size(), 1U);
  EXPECT_EQ(judgement.findings[0].id, FindingId::Congestion);
  EXPECT_FALSE(judgement.undecided);
}

TEST(Stalls, APassingBurstOnAnUplinkBlamesNobody) {
  for (int tenths = 1; tenths < 25; ++tenths) {
    FlappingRanks ranks{MadeUpFabric(16, 4)};
    ranks.flaps = [](int src, int dst) { return src < 4 && dst >= 4; };
    ranks.period = 0.1 * tenths;
    ranks.down = 0.05;
    ranks.heals_at = 1.5 * ranks.period;
    EXPECT_THAT(accusations(judged_after_probe(ranks).findings), testing::IsEmpty()) << tenths;
  }
}

TEST(Stalls, AnOldSuspectMeetsEachPartnerOrCrossesItsUplink) {
  FlappingRanks ranks{MadeUpFabric(8, 4)};
  PlayedProbe played(ranks, ranks.fabric.placement);
  played.probe.stalls().suspect({{"n0", {"n1", "n2", "n3"}}, {"n7", {}}});
  played.run();
  std::vector<std::pair<int, int>> steady;
  for (const Heartbeat& beat : played.probe.table().heartbeats) {
    if (beat.seconds >= kSecondsToClearOldSuspect) steady.emplace_back(beat.src, beat.dst);
  }
  using testing::Pair;
  EXPECT_THAT(steady, testing::IsSupersetOf({Pair(0, 1), Pair(0, 2), Pair(0, 3)}));
  EXPECT_THAT(steady, testing::Contains(Pair(testing::Lt(4), 7)));
}

TEST(Stalls, ASuspicionThatWasNotFollowedIsNotOk) {
  FlappingRanks ranks{MadeUpFabric(4)};
  ranks.flaps = pairs_of_node(2);
  ranks.ends_at = 0.6;
  const TimingJudgement judgement = judged_after_probe(ranks);
  EXPECT_THAT(accusations(judgement.findings), testing::IsEmpty());
  EXPECT_TRUE(judgement.undecided);
}

TEST(Stalls, ARankOffItsCpuAndResendsEverywhereCostNothing) {
  FlappingRanks ranks{MadeUpFabric(8)};
  ranks.absent = 3;
  ranks.resends = [](int, int) { return true; };
  EXPECT_THAT(judged_after_probe(ranks).findings, testing::IsEmpty());
  EXPECT_EQ(ranks.heartbeat_orders, 0);
}

TEST(Stalls, ResendsUnderLoadAloneAreLookedIntoAndNotBlamed) {
  FlappingRanks ranks{MadeUpFabric(8)};
  ranks.resends = pairs_of_node(3);
  EXPECT_THAT(judged_after_probe(ranks).findings, testing::IsEmpty());
  EXPECT_EQ(ranks.heartbeat_orders, 1);
}

TEST(Stalls, AnOldSuspectIsFollowedPastAQuietSpell) {
  for (const std::string suspect : {"", "n1"}) {
    FlappingRanks ranks{MadeUpFabric(4)};
    ranks.flaps = pairs_of_node(1);
    ranks.period = 2;
    ranks.down = 0.4;
    ranks.clock = 0.5;
    EXPECT_EQ(accusations(judged_after_probe(ranks, suspect).findings).size(),
              suspect.empty() ? 0U : 1U);
  }
}

TEST(Stalls, AnOutageBeforeOrAfterTheMeasurementsIsFollowed) {
  for (const bool is_before : {true, false}) {
    FlappingRanks ranks{MadeUpFabric(4)};
    ranks.flaps = pairs_of_node(1);
    ranks.period = 2;
    ranks.down = 0.4;
    ranks.clock = is_before ? 0.5 : 1.2;
    PlayedProbe played(ranks, ranks.fabric.placement);
    if (is_before) ranks.outages = {{"n0", "n1"}};
    if (!is_before) played.probe.stalls().watch(monotonic_seconds() + 5);
    EXPECT_THAT(accusations(played.run().findings), testing::ElementsAre("unstable-link n1"));
  }
}

TEST(Stalls, WithoutBeaconsTheOddNodeIsWatchedToo) {
  for (int node = 0; node < 3; ++node) {
    FlappingRanks ranks{MadeUpFabric(3)};
    ranks.flaps = pairs_of_node(node);
    ranks.period = 1;
    ranks.down = 0.3;
    ranks.clock = 0.35;
    PlayedProbe played(ranks, ranks.fabric.placement);
    played.probe.stalls().watch(std::nullopt);
    EXPECT_THAT(accusations(played.run().findings),
                testing::ElementsAre("unstable-link n" + std::to_string(node)));
  }
}

TEST(Stalls, AnOutageThatMpiDoesNotMeetIsNoFinding) {
  FlappingRanks ranks{MadeUpFabric(4)};
  ranks.outages = {{"n0", "n1"}};
  EXPECT_THAT(judged_after_probe(ranks).findings, testing::IsEmpty());
  EXPECT_GT(ranks.heartbeat_orders, 0);
}

}  // namespace
}  // namespace fabric_diag

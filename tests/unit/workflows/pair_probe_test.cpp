#include <gmock/gmock.h>

#include "diagnose/timings/kinds.hpp"
#include "simulated_ranks.hpp"

namespace fabric_diag {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

TEST(PairProbe, AHealthyFabricTakesItsRoundsAndLittleMore) {
  Trial trial(MadeUpFabric(32));
  const TimingJudgement judgement = trial.run();
  EXPECT_THAT(judgement.findings, IsEmpty());
  EXPECT_EQ(judgement.coverage.pairs_measured, 32U * 31);
  EXPECT_LE(trial.ranks.turns, 31 + 4);
  EXPECT_LE(trial.ranks.orders, 9);
}

TEST(PairProbe, NoPairKeepsAFigureAboveWhatRetestsReach) {
  Trial trial(MadeUpFabric(16));
  trial.ranks.flattery = {{5, 1.1}};
  EXPECT_THAT(trial.run().findings, IsEmpty());
  for (const PairTiming& pair : trial.played.probe.table().pairs)
    EXPECT_LE(pair.bandwidth_MBps, 12000);
}

TEST(PairProbe, OfTooManyHighFiguresTheHighestAreStillRetested) {
  Trial trial(MadeUpFabric(16));
  trial.ranks.flattery = {{5, 1.12}, {6, 1.06}, {7, 1.06}, {8, 1.06}};
  EXPECT_THAT(trial.run().findings, IsEmpty());
  for (const PairTiming& pair : trial.played.probe.table().pairs)
    EXPECT_LE(pair.bandwidth_MBps, 1.07 * 12000);
}

TEST(PairProbe, RetestsTakeTurnsOnCpusThatTheNodesShare) {
  Trial trial(MadeUpFabric(64));
  trial.ranks.pairs_per_host = 8;
  trial.ranks.disturbed_in_screening = [](int src, int dst) { return (src + 3 * dst) % 10 == 0; };
  const TimingJudgement judgement = trial.run();
  EXPECT_THAT(accusations(judgement.findings), IsEmpty());
  EXPECT_FALSE(judgement.undecided);
  EXPECT_LT(trial.ranks.orders, 60);  // all at once, they take over 100
}

TEST(PairProbe, APairThatIsCutAfterScreeningIsNamedAmidRetestsInTurns) {
  MadeUpFabric fabric(64);
  const auto is_the_pair = [](int src, int dst) { return src == 7 && dst == 40; };
  fabric.slow_down(is_the_pair, 0.3);
  Trial trial(fabric);
  trial.ranks.pairs_per_host = 4;
  trial.ranks.disturbed_in_screening = [](int src, int dst) { return (src + 3 * dst) % 10 == 0; };
  trial.ranks.cut_in_retests = is_the_pair;
  EXPECT_THAT(accusations(trial.run().findings), ElementsAre("unreachable-pair n7,n40"));
}

TEST(PairProbe, ASlowNodeIsConfirmedByAFewOfItsPairs) {
  MadeUpFabric fabric(64);
  fabric.slow_down([](int src, int) { return src == 9; }, 0.7);
  Trial trial(fabric);
  EXPECT_THAT(accusations(trial.run().findings), ElementsAre("slow-node n9"));
  EXPECT_LE(trial.ranks.turns, 63 + 13);
}

TEST(PairProbe, ANodeThatSendsSlowlyAlsoExplainsASlowPairTowardsIt) {
  const auto accused_with = [](int nodes, int slow_dst, double share) {
    MadeUpFabric fabric(nodes);
    fabric.slow_down([](int src, int) { return src == 2; }, 0.25);
    fabric.slow_down([=](int src, int dst) { return src == 3 && dst == slow_dst; }, share);
    return accusations(Trial(fabric).run().findings);
  };
  for (const int nodes : {4, 16}) {
    EXPECT_THAT(accused_with(nodes, 2, 0.7), ElementsAre("slow-node n2"));
    EXPECT_THAT(accused_with(nodes, 2, 0.1),
                UnorderedElementsAre("slow-node n2", "slow-pair n3,n2"));
    EXPECT_THAT(accused_with(nodes, 1, 0.7),
                UnorderedElementsAre("slow-node n2", "slow-pair n3,n1"));
  }
}

TEST(PairProbe, ItsOwnTrafficOnAnUplinkNeitherIsAFaultNorHidesOne) {
  for (const int known_leaf_size : {4, 0}) {
    for (const int slow_src : {2, 4, 7, 9}) {
      MadeUpFabric fabric(16, known_leaf_size);
      fabric.slow_down([=](int src, int dst) { return src == slow_src && dst == 13; }, 0.7);
      Trial trial(fabric);
      trial.ranks.per_shared_uplink = 4;
      EXPECT_THAT(accusations(trial.run().findings),
                  ElementsAre("slow-pair n" + std::to_string(slow_src) + ",n13"))
          << known_leaf_size;
    }
  }
}

TEST(PairProbe, WavesShowAPairThatThinUplinksWouldHide) {
  MadeUpFabric fabric(120);
  fabric.slow_down([](int src, int dst) { return src == 7 && dst == 101; }, 0.7);
  Trial trial(fabric);
  trial.ranks.per_shared_uplink = 4;
  EXPECT_THAT(accusations(trial.run().findings), ElementsAre("slow-pair n7,n101"));
  // The last node stands outside the circle, so its pairs can share a wave with a neighbour's. At
  // worst each is retested, in each direction.
  EXPECT_LT(trial.ranks.turns, 119 + 2 * 119);
}

TEST(PairProbe, WavesThatDoNotHelpAreGivenUp) {
  MadeUpFabric fabric(32, 4);
  fabric.slow_down([](int src, int dst) { return src / 4 != dst / 4; }, 0.5);
  Trial trial(fabric);
  EXPECT_THAT(accusations(trial.run().findings), IsEmpty());
  EXPECT_LE(trial.ranks.turns, 31 + 8);
}

TEST(PairProbe, ThinUplinksLeaveAHealthyFabricDecided) {
  for (const int known_leaf_size : {8, 0}) {
    Trial trial(MadeUpFabric(48, known_leaf_size));
    trial.ranks.per_shared_uplink = 8;
    const TimingJudgement judgement = trial.run();
    EXPECT_THAT(accusations(judgement.findings), IsEmpty()) << known_leaf_size;
    EXPECT_FALSE(judgement.undecided) << known_leaf_size;
  }
}

TEST(PairProbe, OneFaultDoesNotWitnessAgainstACrowdedSwitch) {
  for (int slow = 0; slow < 20; slow += 3) {
    MadeUpFabric fabric(20, 5);
    fabric.slow_down([=](int src, int) { return src == slow; }, 0.3);
    Trial trial(fabric);
    trial.ranks.per_shared_uplink = 5;
    EXPECT_THAT(accusations(trial.run().findings),
                ElementsAre("slow-node n" + std::to_string(slow)));
  }
}

TEST(PairProbe, OfVeryManyNodesASampleCoversEach) {
  MadeUpFabric fabric(2100);
  fabric.slow_down([](int src, int) { return src == 2000; }, 0.7);
  Trial trial(fabric);
  const TimingJudgement judgement = trial.run();
  EXPECT_THAT(accusations(judgement.findings), ElementsAre("slow-node n2000"));
  EXPECT_EQ(judgement.coverage.nodes_measured, 2100U);
  EXPECT_LT(judgement.coverage.pairs_measured, 70'000U);
}

TEST(PairProbe, NodesThatShareTheirCpusTakeTurns) {
  MadeUpFabric fabric(64);
  fabric.slow_down([](int src, int dst) { return src == 40 && dst == 13; }, 0.7);
  Trial trial(fabric);
  trial.ranks.pairs_per_host = 8;
  trial.ranks.most_turns = 250;
  EXPECT_THAT(accusations(trial.run().findings), ElementsAre("slow-pair n40,n13"));
  EXPECT_LT(trial.ranks.turns, 120);
}

TEST(PairProbe, ASecondFaultOnASlowNodeIsNamedToo) {
  MadeUpFabric fabric(8);
  fabric.slow_down([](int src, int) { return src == 2; }, 0.7);
  fabric.slow_down([](int src, int dst) { return src == 2 && dst == 5; }, 0.1);
  EXPECT_THAT(accusations(Trial(fabric).run().findings),
              UnorderedElementsAre("slow-node n2", "slow-pair n2,n5"));
}

TEST(PairProbe, WhatABusyCpuExplainsIsNotBlamedOnTheFabric) {
  MadeUpFabric fabric(8);
  fabric.slow_down([](int src, int dst) { return src == 0 && dst == 1; }, 0.7);
  fabric.delay([](int src, int dst) { return src == 4 && dst == 5; }, 10);
  EXPECT_THAT(accusations(Trial(fabric).run().findings),
              UnorderedElementsAre("slow-pair n0,n1", "slow-pair n4,n5"));
  Trial busy(fabric);
  busy.ranks.preempted = 0.9;
  const Findings findings = busy.run().findings;
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].id, FindingId::Congestion);
}

TEST(PairProbe, ARankThatNeverWaitedForTheLinkCannotAccuseIt) {
  for (const float share : {0.2F, 0.7F}) {
    MadeUpFabric fabric(8);
    fabric.slow_down([](int src, int dst) { return src == 2 && dst == 5; }, share);
    Trial waiting(fabric);
    waiting.ranks.busy_percent = 40;
    EXPECT_THAT(accusations(waiting.run().findings), ElementsAre("slow-pair n2,n5"));
    Trial working(fabric);
    working.ranks.busy_percent = 95;
    const Findings findings = working.run().findings;
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].id, FindingId::Congestion);
  }
}

// Ranks 0 and 1 share a CPU during the first order.
class RanksThatWakeTogether : public PlayedRanks {
  using PlayedRanks::PlayedRanks;

  void play(const Order& /*order*/, Wave& wave) override {
    for (Meeting& meeting : wave) {
      const bool share_a_cpu = orders == 1 && meeting.match.sender == 0;
      meeting.sender.latency_us = share_a_cpu ? 3 : 0.25 * (orders + 1);
      meeting.sender.pings_preempted_percent = share_a_cpu ? 50 : 0;
      meeting.receiver.pings_preempted_percent = share_a_cpu ? 50 : 0;
    }
  }
};

TEST(PairProbe, TheLatencyWithinANodeIsNotThatOfASharedCpu) {
  RanksThatWakeTogether ranks(4);
  PlayedProbe played(ranks,
                     {{0, "a", {}, ""}, {1, "a", {}, ""}, {2, "b", {}, ""}, {3, "b", {}, ""}});
  const auto timings = played.probe.measure_same_node(Deadline::in(60));
  ASSERT_EQ(timings.size(), 2U);
  EXPECT_EQ(timings[0].latency_us, 0.75);
  EXPECT_EQ(timings[1].latency_us, 0.5);
}

TEST(PairProbe, TimeThatAHypervisorTakesIsNotTheLinks) {
  for (const double share : {0.2, 0.28, 0.5}) {
    for (const int nodes : {3, 4, 8}) {
      Trial lasting(MadeUpFabric{nodes});
      lasting.ranks.theft = {1, share, 1 << 30};
      EXPECT_THAT(accusations(lasting.run().findings), IsEmpty()) << share << ' ' << nodes;
    }
    Trial passing(MadeUpFabric{3});
    passing.ranks.theft = {1, share, 45};
    const TimingJudgement judgement = passing.run();
    EXPECT_THAT(accusations(judgement.findings), IsEmpty()) << share;
    EXPECT_FALSE(judgement.undecided) << share;
  }
}

TEST(PairProbe, TheSlowPairOfALateNodeDoesNotAccuseItsPeer) {
  MadeUpFabric fabric(4);
  fabric.delay([](int src, int) { return src == 1; }, 10);
  fabric.slow_down([](int src, int dst) { return src == 3 && dst == 1; }, 0.6);
  EXPECT_THAT(accusations(Trial(fabric).run().findings), ElementsAre("slow-node n1"));
}

TEST(PairProbe, ABusyPeerDoesNotHideASlowNode) {
  for (int peer = 1; peer < 8; ++peer) {
    MadeUpFabric low(8);
    low.slow_down([](int src, int) { return src == 0; }, 0.7);
    MadeUpFabric late(8);
    late.delay([](int src, int) { return src == 0; }, 10);
    for (const MadeUpFabric& fabric : {low, late}) {
      Trial trial(fabric);
      trial.ranks.preempted = 0.9;
      trial.ranks.only_busy_receiver = peer;
      EXPECT_THAT(accusations(trial.run().findings), ElementsAre("slow-node n0")) << peer;
    }
  }
}

TEST(PairProbe, APairJustUnderTheLimitMustBeSlowInALongStreamToo) {
  MadeUpFabric fabric(8);
  fabric.slow_down([](int src, int dst) { return src == 2 && dst == 5; }, 0.8);
  EXPECT_THAT(accusations(Trial(fabric).run().findings), ElementsAre("slow-pair n2,n5"));
  Trial slow_to_start(fabric);
  slow_to_start.ranks.slow_pairs_recover_after_seconds = 0.05;
  EXPECT_THAT(accusations(slow_to_start.run().findings), IsEmpty());
}

TEST(PairProbe, PairsThatStayedAtSmallPiecesGetLargeOnesBeforeTheyAreBlamed) {
  MadeUpFabric fabric(4);
  fabric.slow_down([](int src, int dst) { return src + dst != 3; }, 0.5);
  Trial trial(fabric);
  trial.ranks.needs_large_pieces = true;
  EXPECT_THAT(accusations(trial.run().findings), testing::IsEmpty());
}

TEST(PairProbe, ACutNodeCostsFewTimeOutsAndNoOtherPairs) {
  MadeUpFabric fabric(32);
  fabric.slow_down([](int src, int dst) { return src == 6 || dst == 6; }, 0);
  Trial trial(fabric);
  const TimingJudgement judgement = trial.run();
  EXPECT_THAT(accusations(judgement.findings), ElementsAre("unreachable-node n6"));
  EXPECT_EQ(judgement.coverage.pairs_measured, 31U * 30);
  EXPECT_LE(trial.played.probe.table().pairs.size(), 31U * 30 + 2 * PairLog::kFailuresToGiveUp);
}

TEST(PairProbe, AFrozenRankBlamesNobodyWhoWaitedForIt) {
  Trial trial(MadeUpFabric(8));
  trial.ranks.frozen = 3;
  const TimingJudgement judgement = trial.run();
  EXPECT_THAT(accusations(judgement.findings), IsEmpty());
  EXPECT_EQ(judgement.coverage.pairs_measured, 7U * 6);
}

TEST(PairProbe, ARankThatIsAwayForSomeTriesCutsNoPair) {
  Trial trial(MadeUpFabric(3));
  trial.ranks.absences = 3;
  EXPECT_THAT(accusations(trial.run().findings), testing::IsEmpty());
  EXPECT_EQ(trial.ranks.absences, 0);
}

TEST(PairProbe, NodesThatAllDifferAreBlamedOnlyWhenCrippled) {
  for (const float share : {0.6F, 0.1F}) {
    MadeUpFabric fabric(5);
    for (Endpoint& end : fabric.placement) end.kind = placed_kind("usual", end.host);
    fabric.slow_down([](int src, int dst) { return src == 1 || dst == 1; }, share);
    const TimingJudgement judgement = Trial(fabric).run();
    EXPECT_EQ(join(accusations(judgement.findings), ";"), share < 0.3 ? "slow-node n1" : "");
    EXPECT_TRUE(judgement.undecided || share < 0.3);
  }
}

TEST(PairProbe, ASlowNodeThatIsAloneUnderItsSwitchIsNotOk) {
  const auto of_last = [](int src, int dst) { return src == 6 || dst == 6; };
  for (const int per_leaf : {6, 3}) {
    MadeUpFabric healthy(7, per_leaf);
    healthy.placement.back().switches = {"spine", "other pod", "other leaf"};
    healthy.delay(of_last, 3);
    EXPECT_FALSE(Trial(healthy).run().undecided);
    MadeUpFabric slow = healthy;
    slow.slow_down(of_last, 0.1);
    MadeUpFabric late = healthy;
    late.delay(of_last, 5);
    for (const MadeUpFabric& fabric : {slow, late}) {
      const TimingJudgement judgement = Trial(fabric).run();
      EXPECT_TRUE(judgement.undecided);
      ASSERT_EQ(judgement.findings.size(), 1U);
      EXPECT_EQ(judgement.findings[0].severity, Severity::Note);
      EXPECT_THAT(judgement.findings[0].nodes, ElementsAre("n6"));
    }
  }
}

TEST(PairProbe, ThinUplinksDoNotMakeANodeOfAnotherKindLookAlone) {
  MadeUpFabric fabric(8, 4);
  fabric.placement[1].kind = placed_kind("", "far CPUs");
  fabric.slow_down([](int src, int dst) { return (src < 4) != (dst < 4); }, 0.6);
  EXPECT_FALSE(Trial(fabric).run().undecided);
}

TEST(PairProbe, GoesOnWhereItsFirstRanksLeftOff) {
  Trial trial(MadeUpFabric(16));
  trial.ranks.most_turns = 5;
  EXPECT_LT(trial.run().coverage.pairs_measured, 240U);
  trial.ranks.most_turns = 21;
  EXPECT_EQ(trial.run().coverage.pairs_measured, 240U);
}

}  // namespace
}  // namespace fabric_diag

#include "diagnose/timings.hpp"

#include <gmock/gmock.h>

#include <random>

#include "made_up_fabric.hpp"

namespace fabric_diag {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// Every pair, measured once, with a few per cent of noise.
TimingTable saved_table(const MadeUpFabric& fabric, double noise = 0.02) {
  std::mt19937 random(7);
  std::normal_distribution<float> jitter(1, noise);
  TimingTable table;
  table.endpoints = fabric.placement;
  for (const Endpoint& src : fabric.placement) {
    for (const Endpoint& dst : fabric.placement) {
      if (src.rank == dst.rank) continue;
      table.pairs.push_back({static_cast<std::uint32_t>(src.rank),
                             static_cast<std::uint32_t>(dst.rank),
                             fabric.latency_us(src.rank, dst.rank) * jitter(random),
                             fabric.bandwidth_MBps(src.rank, dst.rank) * jitter(random)});
    }
  }
  return table;
}

std::vector<std::string> blamed_in(const MadeUpFabric& fabric, const Expectations& expect = {}) {
  return accusations(judge_timings(saved_table(fabric), expect).findings);
}

TEST(Timings, NoiseIsNoFault) {
  for (const double noise : {0.01, 0.05, 0.10}) {
    EXPECT_THAT(accusations(judge_timings(saved_table(MadeUpFabric(200), noise), {}).findings),
                IsEmpty());
  }
}

TEST(Timings, ANodeAtSeventyPerCentIsOneFindingFromThreeNodesUp) {
  for (const int nodes : {3, 4, 16, 100}) {
    MadeUpFabric fabric(nodes);
    fabric.slow_down([](int src, int dst) { return src == 1 || dst == 1; }, 0.7);
    EXPECT_THAT(blamed_in(fabric), ElementsAre("slow-node n1")) << nodes;
  }
}

TEST(Timings, SeveralFaultsAreAllNamedWithTheirDirection) {
  MadeUpFabric fabric(16);
  fabric.slow_down([](int, int dst) { return dst == 4; }, 0.5);
  fabric.slow_down([](int src, int) { return src == 7; }, 0.7);
  fabric.slow_down([](int src, int dst) { return src == 11 && dst == 2; }, 0.7);
  fabric.slow_down([](int src, int dst) { return src + dst == 21 && src * dst == 108; }, 0.5);
  EXPECT_THAT(blamed_in(fabric), UnorderedElementsAre("slow-node n4", "slow-node n7",
                                                      "slow-pair n11,n2", "slow-pair n9,n12"));
}

TEST(Timings, AnUplinkIsBlamedInsteadOfItsNodes) {
  MadeUpFabric fabric(12, 4);
  fabric.slow_down([](int src, int dst) { return (src / 4 == 1) != (dst / 4 == 1); }, 0.7);
  const Findings findings = judge_timings(saved_table(fabric), {}).findings;
  EXPECT_THAT(accusations(findings), ElementsAre("slow-switch n4,n5,n6,n7"));
  EXPECT_EQ(findings.at(0).switch_name, "leaf1");
}

TEST(Timings, ASwitchWithAGoodNodeIsNotBlamed) {
  MadeUpFabric fabric(12, 4);
  fabric.slow_down([](int src, int) { return src < 3; }, 0.5);
  EXPECT_THAT(blamed_in(fabric),
              UnorderedElementsAre("slow-node n0", "slow-node n1", "slow-node n2"));
}

TEST(Timings, OfTwoSwitchesTheOneThatIsAlsoSlowInsideIsBlamed) {
  MadeUpFabric fabric(8, 4);
  fabric.slow_down([](int src, int) { return src >= 4; }, 0.5);
  EXPECT_THAT(blamed_in(fabric), ElementsAre("slow-switch n4,n5,n6,n7"));
}

TEST(Timings, FartherOrOtherNodesAreNotComparedWithNearerOnes) {
  MadeUpFabric fabric(16, 4);
  fabric.delay([](int src, int dst) { return src / 4 != dst / 4; }, 3);
  for (int node = 12; node < 16; ++node) fabric.placement[node].kind = "older";
  fabric.slow_down([](int src, int dst) { return src >= 12 || dst >= 12; }, 0.5);
  EXPECT_THAT(blamed_in(fabric), IsEmpty());
}

TEST(Timings, ALateNodeIsAWarning) {
  MadeUpFabric fabric(8);
  fabric.delay([](int src, int dst) { return src == 5 || dst == 5; }, 4);
  const Findings findings = judge_timings(saved_table(fabric), {}).findings;
  EXPECT_THAT(accusations(findings), ElementsAre("slow-node n5"));
  EXPECT_EQ(findings.at(0).severity, Severity::Warning);
}

TEST(Timings, TheExpectedBandwidthIsAFloor) {
  MadeUpFabric fabric(3);
  EXPECT_THAT(blamed_in(fabric, {{}, 10000}), IsEmpty());
  EXPECT_THAT(blamed_in(fabric, {{}, 20000}), ElementsAre("slow-fabric n0,n1,n2"));
}

TEST(Timings, TwoNodesHaveOnlyTheExpectationToGoBy) {
  MadeUpFabric fabric(2);
  fabric.slow_down([](int src, int) { return src == 1; }, 0.3);
  const Findings findings = judge_timings(saved_table(fabric), {}).findings;
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].id, FindingId::NothingToCompare);
  EXPECT_THAT(blamed_in(fabric, {{}, 10000}), ElementsAre("slow-pair n1,n0"));
}

TEST(Timings, AScreenedPairIsNotBlamedWithoutRetests) {
  MadeUpFabric fabric(8);
  fabric.slow_down([](int src, int dst) { return src == 0 && dst == 1; }, 0.2);
  TimingTable table = saved_table(fabric);
  table.screened = true;
  EXPECT_EQ(judge_timings(table, {}).findings.at(0).id, FindingId::Congestion);
  table.pairs[0].retests = 3;
  EXPECT_THAT(accusations(judge_timings(table, {}).findings), ElementsAre("slow-pair n0,n1"));
}

TEST(Timings, HundredsOfBadPairsAreCountedNotListed) {
  MadeUpFabric fabric(200);
  fabric.slow_down([](int src, int dst) { return dst == (src + 1) % 200; }, 0.3);
  const Findings findings = judge_timings(saved_table(fabric), {}).findings;
  EXPECT_EQ(findings.size(), 33U);
  EXPECT_EQ(findings.back().summary, "168 more like these");
}

}  // namespace
}  // namespace fabric_diag

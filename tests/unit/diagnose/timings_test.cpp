#include "diagnose/timings.hpp"

#include <gmock/gmock.h>

#include <map>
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

TEST(Timings, TwoNodesHaveOnlyTheExpectationAndTheOtherWayToGoBy) {
  MadeUpFabric fabric(2);
  fabric.slow_down([](int src, int) { return src == 1; }, 0.6);
  const Findings findings = judge_timings(saved_table(fabric), {}).findings;
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].id, FindingId::NothingToCompare);
  EXPECT_THAT(blamed_in(fabric, {{}, 10000}), ElementsAre("slow-pair n1,n0"));
  fabric.slow_down([](int src, int) { return src == 1; }, 0.5);
  EXPECT_THAT(blamed_in(fabric), ElementsAre("slow-pair n1,n0"));
  fabric.placement[1].kind = "older";
  EXPECT_THAT(blamed_in(fabric), ElementsAre("slow-pair n1,n0"));
}

TEST(Timings, ALoneNodeThatMeetsTheSitesFigureIsDecided) {
  MadeUpFabric fabric(3, 2);
  fabric.slow_down([](int src, int dst) { return src == 2 || dst == 2; }, 0.5);
  EXPECT_TRUE(judge_timings(saved_table(fabric), {}).undecided);
  EXPECT_FALSE(judge_timings(saved_table(fabric), {{}, 5000}).undecided);
}

MadeUpFabric with_old_nodes(int nodes, int old, float share, float old_Gbps = 0, float Gbps = 0) {
  MadeUpFabric fabric(nodes);
  for (Endpoint& node : fabric.placement) {
    node.kind = node.rank < old ? "old" : "new";
    node.link_Gbps = node.rank < old ? old_Gbps : Gbps;
  }
  fabric.slow_down([old](int src, int dst) { return src < old || dst < old; }, share);
  return fabric;
}

TEST(Timings, ARareKindMayBeSlowerButNotCrippled) {
  for (const int nodes : {3, 4, 9}) {
    SCOPED_TRACE(nodes);
    EXPECT_THAT(blamed_in(with_old_nodes(nodes, 1, 0.5)), IsEmpty());
    EXPECT_THAT(blamed_in(with_old_nodes(nodes, 1, 0.1, 10, 100)), IsEmpty());
    EXPECT_THAT(blamed_in(with_old_nodes(nodes, 1, 0.1)), ElementsAre("slow-node n0"));
    EXPECT_THAT(blamed_in(with_old_nodes(nodes, 1, 0.2, 50, 100)), ElementsAre("slow-node n0"));
    MadeUpFabric late = with_old_nodes(nodes, 1, 1);
    late.delay([](int src, int dst) { return src == 0 || dst == 0; }, 3);
    EXPECT_THAT(blamed_in(late), IsEmpty());
    late.delay([](int src, int dst) { return src == 0 || dst == 0; }, 10);
    EXPECT_THAT(blamed_in(late), ElementsAre("slow-node n0"));
  }
  EXPECT_THAT(blamed_in(with_old_nodes(8, 2, 0.1)),
              UnorderedElementsAre("slow-node n0", "slow-node n1"));
  EXPECT_THAT(blamed_in(with_old_nodes(8, 3, 0.1)), IsEmpty());
  EXPECT_THAT(judge_timings(saved_table(with_old_nodes(5, 1, 0.5)), {}).findings.at(0).summary,
              testing::HasSubstr("slower on n0"));
}

TEST(Timings, KindsThatSetEveryNodeApartAreIgnored) {
  MadeUpFabric fabric(6);
  for (Endpoint& node : fabric.placement) node.kind = node.host;
  fabric.slow_down([](int src, int) { return src == 2; }, 0.7);
  EXPECT_THAT(blamed_in(fabric), ElementsAre("slow-node n2"));
}

TEST(Timings, SlowerPeersAndThinUplinksDoNotHideASlowNode) {
  MadeUpFabric mixed = with_old_nodes(12, 8, 0.5);
  mixed.slow_down(
      [](int src, int dst) { return std::max(src, dst) == 11 && std::min(src, dst) >= 8; }, 0.6);
  EXPECT_THAT(blamed_in(mixed), ElementsAre("slow-node n11"));
  MadeUpFabric tapered(16, 4);
  tapered.slow_down([](int src, int dst) { return src / 4 != dst / 4; }, 0.5);
  EXPECT_THAT(blamed_in(tapered), IsEmpty());
  tapered.slow_down([](int src, int dst) { return src == 1 && dst < 4; }, 0.6);
  EXPECT_THAT(blamed_in(tapered), ElementsAre("slow-node n1"));
}

TEST(Timings, TheFloorHoldsForAKindThatIsAllUnderIt) {
  const Findings findings =
      judge_timings(saved_table(with_old_nodes(8, 3, 0.5)), {{}, 8000}).findings;
  EXPECT_THAT(accusations(findings),
              UnorderedElementsAre("slow-node n0", "slow-node n1", "slow-node n2"));
  EXPECT_THAT(findings.at(0).summary, testing::HasSubstr("expects at least 8,000 MB/s"));
}

TEST(Timings, TheFloorHoldsAcrossSwitchesAndBlamesNoneOfThem) {
  MadeUpFabric fabric(4, 2);
  fabric.slow_down([](int src, int dst) { return src / 2 != dst / 2; }, 0.5);
  EXPECT_THAT(blamed_in(fabric, {{}, 5000}), IsEmpty());
  EXPECT_THAT(blamed_in(fabric, {{}, 8000}), ElementsAre("slow-fabric n0,n1,n2,n3"));
}

TimingTable retested(TimingTable table) {
  table.screened = true;
  for (PairTiming& pair : table.pairs) {
    pair.retests = 3;
    pair.worst_retest_MBps = pair.bandwidth_MBps;
  }
  return table;
}

TEST(Timings, TheFewSoundNodesShowAFaultThatMostShare) {
  MadeUpFabric fabric(6);
  fabric.slow_down([](int src, int dst) { return src < 4 || dst < 4; }, 0.5);
  EXPECT_THAT(accusations(judge_timings(retested(saved_table(fabric)), {}).findings),
              UnorderedElementsAre("slow-node n0", "slow-node n1", "slow-node n2", "slow-node n3"));
  const TimingJudgement of_unknown_kinds = judge_timings(saved_table(fabric), {});
  EXPECT_THAT(accusations(of_unknown_kinds.findings), IsEmpty());
  EXPECT_TRUE(of_unknown_kinds.undecided);

  MadeUpFabric unknown_leaves(32);
  unknown_leaves.slow_down([](int src, int dst) { return src / 4 != dst / 4; }, 0.5);
  const TimingJudgement tapered = judge_timings(saved_table(unknown_leaves), {});
  EXPECT_THAT(tapered.findings, IsEmpty());
  EXPECT_FALSE(tapered.undecided);
}

TEST(Timings, ASlowNodeWithoutRetestsIsUndecidedUnlessManyLookSo) {
  MadeUpFabric fabric(24);
  fabric.slow_down([](int src, int) { return src == 0; }, 0.5);
  const auto is_undecided = [&] {
    TimingTable table = saved_table(fabric);
    table.screened = true;
    return judge_timings(table, {}).undecided;
  };
  EXPECT_TRUE(is_undecided());
  fabric.slow_down([](int src, int) { return src > 15; }, 0.5);
  EXPECT_FALSE(is_undecided());
}

// The nodes to avoid, after each accusation.
std::vector<std::string> blamed_among(const MadeUpFabric& fabric,
                                      const MadeUpFabric::Pairs& measured) {
  TimingTable table = saved_table(fabric, 0.002);
  const auto is_left_out = [&](const PairTiming& pair) {
    return !measured(static_cast<int>(pair.src), static_cast<int>(pair.dst));
  };
  table.pairs.erase(std::remove_if(table.pairs.begin(), table.pairs.end(), is_left_out),
                    table.pairs.end());
  std::vector<std::string> lines;
  for (const Finding& finding : judge_timings(table, {}).findings) {
    for (const std::string& line : accusations({finding}))
      lines.push_back(line + " avoid " + join(finding.avoid, ","));
  }
  return lines;
}

MadeUpFabric with_nodes_at(const std::map<int, float>& shares, int nodes = 16) {
  MadeUpFabric fabric(nodes);
  for (const auto& [node, share] : shares) {
    fabric.slow_down([node = node](int src, int dst) { return src == node || dst == node; }, share);
  }
  return fabric;
}

TEST(SparseTimings, TheCentreOfAStarIsGoodIfItIsFastWithOne) {
  const auto star = [](int src, int) { return src == 0; };
  EXPECT_THAT(blamed_among(with_nodes_at({{3, 0.5}}), star), ElementsAre("slow-node n3 avoid n3"));
  std::map<int, float> most;
  for (int node = 1; node <= 11; ++node) most[node] = 0.5;
  EXPECT_THAT(
      blamed_among(with_nodes_at(most), star),
      testing::AllOf(testing::SizeIs(11), testing::Each(testing::Not(testing::HasSubstr("n0")))));
}

TEST(SparseTimings, LikeValuesAreTreatedAlike) {
  const auto star = [](int src, int) { return src == 0; };
  EXPECT_THAT(blamed_among(with_nodes_at({{1, 0.82}, {2, 0.86}, {6, 0.85}}), star),
              testing::SizeIs(3));
  EXPECT_THAT(blamed_among(with_nodes_at({{1, 0.5}, {2, 0.86}, {6, 0.85}}), star),
              testing::SizeIs(1));
}

TEST(SparseTimings, InARingTheNeighboursOfASlowNodeAreInnocent) {
  const MadeUpFabric::Pairs one_way = [](int src, int dst) { return dst == (src + 1) % 16; };
  const MadeUpFabric::Pairs both_ways = [&](int a, int b) {
    return one_way(a, b) || one_way(b, a);
  };
  for (const auto& ring : {one_way, both_ways}) {
    EXPECT_THAT(blamed_among(with_nodes_at({{5, 0.5}}), ring),
                ElementsAre("slow-node n5 avoid n5"));
    EXPECT_THAT(blamed_among(with_nodes_at({{1, 0.5}, {15, 0.5}}), ring),
                UnorderedElementsAre("slow-node n1 avoid n1", "slow-node n15 avoid n15"));
    EXPECT_THAT(blamed_among(with_nodes_at({{4, 0.5}, {5, 0.5}}), ring),
                UnorderedElementsAre("slow-node n4 avoid n4", "slow-node n5 avoid n5"));
  }
}

TEST(SparseTimings, NeitherEndOfALonePairIsSingledOut) {
  const auto couples = [](int src, int dst) { return src / 2 == dst / 2; };
  EXPECT_THAT(blamed_among(with_nodes_at({{5, 0.5}}), couples),
              ElementsAre("slow-pair n4,n5 avoid n4,n5"));
}

TEST(Timings, OneTimingOfOnePairExcludesNobody) {
  MadeUpFabric fabric(8);
  fabric.slow_down([](int src, int dst) { return src == 2 && dst == 3; }, 0.3);
  const auto all = [](int, int) { return true; };
  EXPECT_THAT(blamed_among(fabric, all), ElementsAre("slow-pair n2,n3 avoid "));
  fabric.slow_down([](int src, int dst) { return src == 3 && dst == 2; }, 0.3);
  EXPECT_THAT(blamed_among(fabric, all), ElementsAre("slow-pair n2,n3 avoid n2"));
}

TEST(Timings, RanksThatShareALinkUnevenlyAreJudgedTogether) {
  MadeUpFabric fabric(12);
  for (Endpoint& rank : fabric.placement) rank.host = "n" + std::to_string(rank.rank / 2);
  fabric.slow_down([](int src, int) { return src == 2; }, 0.5);
  fabric.slow_down([](int src, int) { return src == 3; }, 1.5);
  const auto apart = [](int src, int dst) { return src / 2 != dst / 2; };
  EXPECT_THAT(blamed_among(fabric, apart), IsEmpty());
  fabric.slow_down([](int src, int) { return src == 6; }, 0.2);
  EXPECT_THAT(blamed_among(fabric, apart), ElementsAre("slow-node n3 avoid n3"));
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

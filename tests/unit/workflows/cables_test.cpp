#include <gmock/gmock.h>

#include <random>

#include "diagnose/subnet/map_review.hpp"
#include "diagnose/subnet/names.hpp"
#include "diagnose/subnet/wiring.hpp"
#include "diagnose/timings/cover.hpp"
#include "made_up_subnet.hpp"
#include "report/render.hpp"
#include "scratch.hpp"
#include "simulated_ranks.hpp"
#include "store/codec.hpp"
#include "store/tables/table_file.hpp"

namespace fabric_diag {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// As a saved table has them: every pair once.
TimingTable table_of_all_pairs(const MadeUpFabric& fabric) {
  TimingTable table{fabric.placement};
  for (std::uint32_t src = 0; src < table.endpoints.size(); ++src) {
    for (std::uint32_t dst = 0; dst < table.endpoints.size(); ++dst) {
      if (src != dst)
        table.pairs.push_back(
            {src, dst, fabric.latency_us(src, dst), fabric.bandwidth_MBps(src, dst)});
    }
  }
  table.pairs_total = table.pairs.size();
  return table;
}

// From a probe, and from a saved table.
std::vector<Findings> judged_both_ways(const MadeUpFabric& fabric, const FabricMap* map = nullptr) {
  Trial trial(fabric);
  TimingTable saved = table_of_all_pairs(fabric);
  if (map != nullptr) {
    trial.played.probe.wire([&](TimingTable& table) { wire_table(table, *map); });
    wire_table(saved, *map);
  }
  return {trial.run().findings, judge_timings(saved, {}).findings};
}

Lines cables_in(const Findings& findings) {
  Lines cables;
  for (const Finding& finding : findings) {
    if (!finding.blames(Culprit::Cable)) continue;
    for (const NamedCable& link : finding.traffic->cable.links)
      cables.push_back(fmt::format("{}:{} {}:{}", link.from_switch, link.from_port, link.to_switch,
                                   link.to_port));
  }
  return cables;
}

TEST(Cables, WithoutAMapOneFindingNamesTheSwitchAndNoNode) {
  for (const int known_leaf_size : {4, 0}) {
    for (const float share : {0.1F, 0.5F, 0.7F}) {
      MadeUpFabric fabric(16, known_leaf_size);
      const auto crosses = pairs_over_cable(1, 2, 4, 4);
      fabric.slow_down(crosses, share);
      for (const Findings& findings : judged_both_ways(fabric)) {
        ASSERT_THAT(accusations(findings), ElementsAre("slow-link n4,n5,n6,n7")) << known_leaf_size;
        EXPECT_THAT(findings[0].summary, HasSubstr("a cable of the switch that holds n[4-7]"));
        EXPECT_THAT(findings[0].avoid, ElementsAre("n2", "n6", "n10", "n14"));
        const Lines& trace = findings[0].traffic->cable.trace;
        EXPECT_TRUE(crosses(std::stoi(trace[0].substr(1)), std::stoi(trace[1].substr(1))));
      }
    }
  }
}

TEST(Cables, ANodeBehindOneIsNotBlamedForABadMomentWithItsNeighbours) {
  for (int node = 0; node < 9; ++node) {
    MadeUpFabric fabric(9);
    fabric.slow_down([=](int src, int dst) { return dst == node && src / 3 != dst / 3; }, 0.25);
    Trial trial(fabric);
    trial.ranks.disturbed_in_screening = [=](int src, int dst) {
      return dst == node && src / 3 == dst / 3;
    };
    const Lines accused = accusations(trial.run().findings);
    EXPECT_THAT(accused, testing::Not(IsEmpty()));
    EXPECT_THAT(accused, testing::Not(testing::Contains("slow-node n" + std::to_string(node))));
  }
}

TEST(Cables, ASlowUplinkThatSlurmDoesNotKnowIsNoNodesFault) {
  MadeUpFabric fabric(24);
  fabric.slow_down([](int src, int dst) { return (src < 4) != (dst < 4); }, 0.4);
  for (const Findings& findings : judged_both_ways(fabric))
    EXPECT_THAT(accusations(findings), ElementsAre("slow-link n0,n1,n2,n3"));
}

TEST(Cables, ConnectionsHashedOntoOneUplinkAreAvoidedWithTheWholeSwitch) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    std::vector<unsigned> hashes(32 * 32);
    for (unsigned& hash : hashes) hash = random() % 4;
    MadeUpFabric fabric(32, seed % 2 == 0 ? 4 : 0);
    fabric.slow_down(
        [&](int src, int dst) { return (src < 4) != (dst < 4) && hashes[32 * src + dst] == 0; },
        0.4);
    for (const Findings& findings : judged_both_ways(fabric)) {
      ASSERT_THAT(accusations(findings), ElementsAre("slow-link n0,n1,n2,n3")) << seed;
      EXPECT_EQ(findings[0].avoid, findings[0].nodes);
      EXPECT_EQ(findings[0].traffic->cable.routing, Routing::ByConnection);
    }
  }
}

TEST(Cables, BetweenTwoSwitchesItMayBeEithers) {
  for (const int known_leaf_size : {4, 0}) {
    MadeUpFabric fabric(8, known_leaf_size);
    fabric.slow_down(pairs_over_cable(1, 2, 4, 4), 0.3);
    for (const Findings& findings : judged_both_ways(fabric)) {
      ASSERT_THAT(accusations(findings), ElementsAre(HasSubstr("slow-link")));
      EXPECT_THAT(findings[0].summary,
                  HasSubstr("between the switches that hold n[0-3] and n[4-7]"));
      EXPECT_THAT(findings[0].avoid, ElementsAre("n2", "n6"));
    }
  }
}

TEST(Cables, OtherFaultsStayApartFromIt) {
  const FabricMap map = made_up_subnet(6, 4, 4);
  for (const bool has_map : {false, true}) {
    MadeUpFabric fabric(24, 4);
    fabric.slow_down(pairs_over_cable(1, 2, 4, 4), 0.25);
    fabric.slow_down([](int src, int) { return src == 17; }, 0.6);
    fabric.slow_down([](int src, int dst) { return src == 0 && dst == 21; }, 0.5);
    EXPECT_THAT(accusations(judged_both_ways(fabric, has_map ? &map : nullptr)[0]),
                UnorderedElementsAre("slow-link n4,n5,n6,n7", "slow-node n17", "slow-pair n0,n21"));
  }
}

TEST(Cables, CrowdedUplinksBesideABadOneAreNoSlowSwitch) {
  const FabricMap map = made_up_subnet(9, 2, 8);
  for (const int leaf : {0, 6}) {
    MadeUpFabric fabric(72, 8);
    fabric.slow_down(pairs_over_cable(leaf, 1, 2, 8), 0.15);
    Trial trial(fabric);
    trial.ranks.per_shared_uplink = 8;
    trial.played.probe.wire([&](TimingTable& table) { wire_table(table, map); });
    EXPECT_THAT(accusations(trial.run().findings), ElementsAre(HasSubstr("slow-link"))) << leaf;
  }
}

TEST(Cables, AMapNamesEachCableByBothEnds) {
  const FabricMap map = made_up_subnet(4, 4, 4);
  for (int leaf = 0; leaf < 4; ++leaf) {
    for (int spine = 0; spine < 4; ++spine) {
      MadeUpFabric fabric(16);
      fabric.slow_down(pairs_over_cable(leaf, spine, 4, 4), 0.5);
      for (const Findings& findings : judged_both_ways(fabric, &map)) {
        EXPECT_EQ(findings.size(), 1U);
        EXPECT_THAT(cables_in(findings), ElementsAre(fmt::format("leaf{}:{} spine{}:{}", leaf,
                                                                 5 + spine, spine, leaf + 1)));
        EXPECT_EQ(findings.at(0).avoid.size(), 4U);
      }
    }
  }
}

TEST(Cables, ThoseThatNoPairTellsApartAreAllListed) {
  const FabricMap map = made_up_subnet(2, 4, 4);
  MadeUpFabric fabric(8);
  fabric.slow_down(pairs_over_cable(1, 2, 4, 4), 0.5);
  for (const Findings& findings : judged_both_ways(fabric, &map)) {
    EXPECT_EQ(findings.size(), 1U);
    EXPECT_THAT(cables_in(findings), ElementsAre("leaf0:7 spine2:1", "leaf1:7 spine2:2"));
  }
}

TEST(Cables, ANodeAloneOnItsLeafIsToldFromItsUplink) {
  const FabricMap map = made_up_subnet(12, 3, 1);
  MadeUpFabric cable(12);
  cable.slow_down(pairs_over_cable(4, 1, 3, 1), 0.5);
  MadeUpFabric node(12);
  node.slow_down([](int src, int dst) { return src == 4 || dst == 4; }, 0.5);
  for (const Findings& findings : judged_both_ways(cable, &map))
    EXPECT_THAT(cables_in(findings), ElementsAre("leaf4:3 spine1:5"));
  for (const Findings& findings : judged_both_ways(cable))
    EXPECT_THAT(accusations(findings), ElementsAre("slow-link n4"));
  for (const Findings& findings : judged_both_ways(node, &map))
    EXPECT_THAT(accusations(findings), ElementsAre("slow-node n4"));
}

TEST(Cables, RoutesThatHaveChangedNameNoCable) {
  const FabricMap map = made_up_subnet(4, 4, 4);
  MadeUpFabric fabric(16);
  fabric.slow_down([](int src, int dst) { return (src < 4) != (dst < 4) && (src + dst) % 4 == 0; },
                   0.5);
  for (const Findings& findings : judged_both_ways(fabric, &map)) {
    EXPECT_THAT(accusations(findings), ElementsAre("slow-link n0,n1,n2,n3"));
    EXPECT_THAT(cables_in(findings), IsEmpty());
  }
}

TEST(Cables, TheFirstRoundsCoverEveryCableAndShareNone) {
  for (const auto& [leaves, spines, per_leaf] : {std::tuple(4, 2, 4), {12, 4, 8}}) {
    TimingTable table{MadeUpFabric(leaves * per_leaf).placement};
    wire_table(table, made_up_subnet(leaves, spines, per_leaf));
    const CableRoutes routes(table.wiring);
    const CablePlan plan = plan_by_cables(table.wiring, table.endpoints.size());
    std::set<std::uint32_t> covered;
    std::size_t pairs = 0;
    for (std::size_t round = 0; round < plan.rounds.size(); ++round) {
      std::set<std::uint32_t> lanes;
      for (const Match& match : plan.rounds[round]) {
        const auto take = [&](std::uint32_t lane) { EXPECT_TRUE(lanes.insert(lane).second); };
        routes.along(match.sender, match.receiver, take);
        routes.along(match.receiver, match.sender, take);
        ++pairs;
      }
      if (round < 4) covered.insert(lanes.begin(), lanes.end());
    }
    EXPECT_EQ(covered.size(), 2U * leaves * spines);
    EXPECT_EQ(pairs == 16 * 15 / 2, plan.has_all_pairs);
  }
}

TEST(Cables, PairsThatSharedACableAreExcusedAlsoOnceSaved) {
  TimingTable table = table_of_all_pairs(MadeUpFabric(8));
  table.screened = true;
  table.pairs[5] = {0, 6, 1, 6000, PairStatus::Ok, 0, 0, 1};
  Report report;
  report.evidence.probe.emplace().timings = table;
  const Scratch scratch;
  for (const TimingTable& again : {decode<ProbeRun>(encode(*report.evidence.probe), "").timings,
                                   load_timing_table(scratch.write("pairs", render_tsv(report)))}) {
    EXPECT_THAT(judge_timings(again, {}).findings, IsEmpty());
  }
  table.pairs[5].bandwidth_MBps = 3000;
  EXPECT_EQ(judge_timings(table, {}).findings.at(0).id, FindingId::Congestion);
}

TEST(Cables, TheCoverIsTheSmallest) {
  std::mt19937 random(14);
  for (int run = 0; run < 100; ++run) {
    NodeEdges pairs;
    for (unsigned left = 1 + random() % 12; left > 0; --left)
      pairs.emplace(random() % 4, 4 + random() % 5);
    const auto covers = [&](auto has) {
      return std::all_of(pairs.begin(), pairs.end(),
                         [&](auto pair) { return has(pair.first) || has(pair.second); });
    };
    int fewest = 9;
    for (unsigned nodes = 0; nodes < 1U << 9; ++nodes) {
      if (covers([&](auto node) { return (nodes >> node & 1) != 0; }))
        fewest = std::min(fewest, __builtin_popcount(nodes));
    }
    const std::set<std::uint32_t> cover = fewest_nodes_in(pairs);
    EXPECT_TRUE(covers([&](auto node) { return cover.count(node) != 0; }));
    EXPECT_EQ(static_cast<int>(cover.size()), fewest);
  }
}

NodeSnapshot node_on_subnet(int node, const std::string& lid) {
  NodeSnapshot snapshot;
  snapshot.name = "n" + std::to_string(node);
  RdmaDevice& device = snapshot.rdma_devices.emplace_back();
  device.name = "mlx5_0";
  device.node_guid = fmt::format("0002:c903:0000:a{:03x}", node);
  device.ports = {{1, PortState::Active, "LinkUp", LinkLayer::InfiniBand, 100, "4X EDR", lid}};
  return snapshot;
}

TEST(Wiring, AMapMustFitEveryNode) {
  const auto misfit = [](const FabricMap& map, const std::vector<NodeSnapshot>& nodes) {
    TimingTable table{MadeUpFabric(4).placement};
    wire_table(table, map, nodes);
    EXPECT_EQ(table.wiring.leaves.empty(), !table.wiring.misfit.empty());
    return table.wiring.misfit;
  };
  FabricMap map = made_up_subnet(2, 2, 2);
  EXPECT_EQ(misfit(map, {node_on_subnet(2, "0x3")}), "");
  EXPECT_THAT(misfit(map, {node_on_subnet(2, "0x9")}), HasSubstr("LID of n2 has changed"));
  // Its GUID finds an adapter that nobody has named.
  map.devices[2].description = "MT4123 ConnectX6 Mellanox Technologies";
  EXPECT_EQ(misfit(map, {node_on_subnet(2, "0x3")}), "");
  EXPECT_EQ(misfit(map, {}), "n2 is not on it");

  for (const int port : {kNoRoute, 1}) {
    map = made_up_subnet(2, 2, 2);
    set_port_in(map.devices[5].routes, 4, port);  // nowhere, or back where it came from
    EXPECT_THAT(misfit(map, {}), HasSubstr("do not lead to n3"));
  }
}

TEST(Wiring, SwitchesGetNamesOfTheirOwn) {
  FabricMap map;
  for (const char* description :
       {"MF0;ib-r12:MQM8700/U1", "MF0;core1:MCS8500/L03/U1", "Quantum Mellanox Technologies",
        "Quantum Mellanox Technologies", "rack <7>"})
    map.devices.push_back({0, description, true, 0, static_cast<int>(map.devices.size())});
  EXPECT_THAT(device_names(map),
              ElementsAre("ib-r12", "core1-L03-U1", "switch-lid2", "switch-lid3", "rack-7"));
}

Lines summaries_of_review(const FabricMap& map, const FabricMap& before) {
  Lines summaries;
  for (const Finding& finding : review_map(map, before)) summaries.push_back(finding.summary);
  return summaries;
}

TEST(MapReview, RatesThatAreMeantAreNoFault) {
  FabricMap map = made_up_subnet(4, 4, 4);
  for (MapLink& link : map.links) {
    if (link.from.device < 6) link.lanes = 2;  // split cables
    if (link.from.device == 9) link.speed = "FDR";
  }
  map.devices[9].model = 0x1003;  // an older adapter
  EXPECT_THAT(summaries_of_review(map, {}), IsEmpty());
  EXPECT_EQ(summaries_of_review(map, made_up_subnet(4, 4, 4)).size(), 7U);
  map.links.back().speed = "FDR10";
  EXPECT_THAT(summaries_of_review(map, {}),
              ElementsAre(HasSubstr("leaf3 port 8 to spine3 port 4 runs at 4X FDR10")));
}

TEST(MapReview, OnlyErrorsThatGrewCount) {
  FabricMap before = made_up_subnet(2, 2, 2);
  before.has_errors_counted = true;
  before.links[2].from.errors = before.links[3].from.errors = {{"PortRcvErrors", 40}};
  FabricMap map = before;
  map.links[0].to.errors = {{"LinkDownedCounter", 1}};  // the node was restarted
  EXPECT_THAT(summaries_of_review(map, before), IsEmpty());
  map.links[2].from.errors["PortRcvErrors"] = 5;  // since a reset
  EXPECT_THAT(summaries_of_review(map, before),
              ElementsAre(HasSubstr("PortRcvErrors of leaf0 port 3 rose by 5")));
  EXPECT_THAT(summaries_of_review(map, {}), IsEmpty());
}

}  // namespace
}  // namespace fabric_diag

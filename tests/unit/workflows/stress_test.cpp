#include <gmock/gmock.h>

#include <random>

#include "cpu_clock.hpp"
#include "diagnose/timings.hpp"
#include "made_up_fabric.hpp"
#include "measure/stress/stress_run.hpp"
#include "played_ranks.hpp"
#include "scratch.hpp"
#include "support/ranges.hpp"
#include "workflows/stress_layout.hpp"

namespace fabric_diag {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string layout_in(const std::string& text) {
  const Scratch scratch;
  return join(read_host_file(scratch.write("hosts", text), expand_hosts("cn[1-3]")), " ");
}

TEST(StressLayout, ReadsHostFilesAsPeopleWriteThem) {
  for (const char* text :
       {"cn2\ncn2\ncn1\ncn3\n", "# rack 1\r\n\r\ncn2:2  # two ranks\r\n  cn1\r\ncn3",
        "\uFEFFcn2 slots=2 max_slots=8\ncn1\tslots = 1\nCN3.example.org\n", "cn2*2\rcn[1,3]\r",
        "cn2,cn2 cn1 cn3\n"}) {
    EXPECT_EQ(layout_in(text), "cn2 cn2 cn1 cn3") << text;
  }
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"cn1\ncn7\n", "hosts:2: cn7 is not in this allocation, which has cn[1-3]"},
           {"cn1:ib0\n", "hosts:1: in 'cn1:ib0', expected a count"},
           {"cn1 slots=0\n", "hosts:1: in 'slots=0', expected a count"},
           {"cn1 cores=2\n", "hosts:1: expected HOST, HOST:N or HOST slots=N"},
           {"# none\n", "hosts names no host"}}) {
    EXPECT_THAT(error_of([&text = text] { layout_in(text); }), HasSubstr(message));
  }
}

TEST(StressLayout, FollowsSlurmsTopology) {
  const auto nodes = expand_hosts("n[0-7]");
  const Places places = places_in_listing(
      "SwitchName=a Level=0 LinkSpeed=1 Nodes=n[1,4,9]\nSwitchName=b Level=0 Nodes=n[2,5]\n"
      "SwitchName=c Level=0 Nodes=n[3,6-7]\nSwitchName=s Level=1 Nodes=n[1,3-4,6-7,9] "
      "Switches=a,c\n"
      "SwitchName=t Level=1 Nodes=n[2,5] Switches=b\n",
      nodes);
  const Leaves leaves = leaves_in(places, nodes);
  EXPECT_EQ(join(in_topology_order(places, nodes), " "), "n1 n4 n3 n6 n7 n2 n5 n0");
  EXPECT_EQ(join(paired_within(leaves), " "), "n1 n4 n3 n6 n2 n5");
  EXPECT_EQ(join(in_topology_order({}, {"n2", "n1"}), " "), "n2 n1");
  EXPECT_EQ(
      join(in_topology_order(places_in_listing("RingName=r Nodes=n[3,1,2]", nodes), nodes), " "),
      "n3 n1 n2 n0 n4 n5 n6 n7");
  EXPECT_EQ(join(paired_across({{"a1", "a2"}, {"b1", "b2"}, {"c1", "c2"}, {"d1", "d2"}}), " "),
            "a1 b1 c1 d1 a2 c2 b2 d2");
  EXPECT_EQ(join(paired_across({{"a1"}, {"b1", "b2", "b3"}, {"c1"}}), " "), "b1 a1 b2 c1");
  EXPECT_THAT(paired_across({{"a1", "a2"}}), IsEmpty());
}

// Ranks whose pairs share their nodes' links, unevenly, and meet random stalls under load.
class StressedRanks : public PlayedRanks {
 public:
  StressedRanks(int nodes, std::vector<int> node_of_rank)
      : PlayedRanks(node_of_rank.size()), fabric(nodes), node_(std::move(node_of_rank)) {}

  std::vector<std::string> stress(const StressSettings& settings) {
    std::vector<Endpoint> placement;
    for (const int node : node_) {
      placement.push_back(fabric.placement[node]);
      placement.back().rank = static_cast<int>(placement.size()) - 1;
    }
    Controller controller(*this, placement);
    StressRun run(controller, settings, {},
                  {[&](const std::string& text) { printed += text; }, [](auto&&) {}, [] {}});
    run.run();
    undecided = run.is_undecided();
    return accusations(judge_timings(run.table(), {}).findings);
  }

  MadeUpFabric fabric;
  MadeUpFabric::Pairs is_cut = [](int, int) { return false; };
  MadeUpFabric::Pairs corrupts = is_cut;
  double preempted = 0;
  std::string printed;
  bool undecided = false;

 private:
  static double weight(int rank) { return 1 + 2 * (rank % 2); }

  void play(const Order& order, Wave& wave) override {
    std::map<int, double> shares;
    for (const Meeting& one : wave) {
      for (const int rank : {one.match.sender, one.match.receiver})
        shares[node_[rank]] += weight(one.match.sender);
    }
    const auto fill = [&](Reading& reading, int rank, int peer) {
      const int here = node_[rank];
      const int there = node_[peer];
      if (is_cut(here, there) || is_cut(there, here)) {
        reading.progress = Progress::NoContact;
        return;
      }
      const double stall = order.schedule.slots > 0 && random_() % 5 == 0 ? 4 : 1;
      reading.corrupt = corrupts(there, here);
      reading.pings_preempted_percent = static_cast<int>(100 * preempted);
      if (std::holds_alternative<experiment::Bounce>(order.experiment)) {
        reading.latency_us = stall * fabric.latency_us(here, there);
      } else {
        reading.bandwidth_MBps = fabric.bandwidth_MBps(there, here) * weight(std::min(rank, peer)) /
                                 std::max(shares[here], shares[there]) / stall;
        reading.received_KiB = static_cast<std::uint32_t>(1e3 * reading.bandwidth_MBps);
      }
    };
    for (auto& [match, sender, receiver] : wave) {
      fill(sender, match.sender, match.receiver);
      fill(receiver, match.receiver, match.sender);
    }
  }

  std::vector<int> node_;
  std::mt19937 random_;

  CpuClock clock_;
};

StressSettings group_stress(int group, int passes) {
  return {true, group, {16384, 32768}, 1, passes};
}
StressSettings latency_stress(int passes) { return {false, 2, {0}, 1, passes}; }
MadeUpFabric::Pairs one_way(int from, int to) {
  return [=](int src, int dst) { return src == from && dst == to; };
}
const std::vector<int> kRankANode{0, 1, 2, 3, 4, 5, 6, 7};

TEST(StressRun, PairsAGroupsHalvesAndNamesTheSlowDirection) {
  StressedRanks ranks(8, {0, 1, 2, 3, 4, 5, 6});
  ranks.fabric.slow_down(one_way(3, 1), 0.7F);
  EXPECT_THAT(ranks.stress(group_stress(4, 2)), ElementsAre("slow-pair n3,n1"));
  const std::vector<std::string> rows =
      split(ranks.printed.substr(ranks.printed.find("\npair")), "\n");
  EXPECT_THAT(rows, ElementsAre(testing::ContainsRegex("16384 +32768"), HasSubstr("n0:0 n2:2"),
                                HasSubstr("n1:1 n3:3"), HasSubstr("n4:4 n6:6")));
}

TEST(StressRun, BlamesNeitherSharedLinksNorStalls) {
  const std::vector<int> layout{0, 1, 0, 1, 2, 3, 3, 2, 4, 5, 4, 6, 7, 8, 9, 9};
  EXPECT_THAT(StressedRanks(10, layout).stress(group_stress(2, 30)), IsEmpty());
  EXPECT_THAT(StressedRanks(10, layout).stress(latency_stress(3)), IsEmpty());
  StressedRanks faulty(10, layout);
  faulty.fabric.slow_down(one_way(3, 2), 0.6F);
  EXPECT_THAT(faulty.stress(group_stress(2, 3)), ElementsAre("slow-pair n3,n2"));
}

TEST(StressRun, KeepsTheBlameOfALinkThatFadesForAWhile) {
  StressedRanks ranks(8, kRankANode);
  ranks.fabric.slow_down(
      [&](int src, int) { return src == 4 && ranks.orders > 40 && ranks.orders < 80; }, 0.5);
  EXPECT_THAT(ranks.stress(group_stress(2, 60)), ElementsAre("slow-pair n4,n5"));
}

TEST(StressRun, ExcusesLatencyThatABusyCpuExplains) {
  for (const double preempted : {0.0, 0.4}) {
    StressedRanks ranks(8, kRankANode);
    ranks.preempted = preempted;
    ranks.fabric.delay([](int src, int dst) { return src == 2 || dst == 2; }, 3);
    EXPECT_EQ(join(ranks.stress(latency_stress(1)), ";"), preempted > 0 ? "" : "slow-node n2");
  }
}

TEST(StressRun, NamesWhatIsCutOrCorrupt) {
  StressedRanks pairs(8, kRankANode);
  pairs.is_cut = one_way(2, 3);
  pairs.corrupts = [&](int src, int) { return src == 7 && pairs.orders == 3; };
  EXPECT_THAT(pairs.stress(group_stress(2, 3)),
              ElementsAre("data-corruption n7,n6", "unreachable-pair n2,n3"));
  EXPECT_THAT(pairs.printed, HasSubstr("unreachable (2 time-outs)"));

  StressedRanks late(8, kRankANode);
  late.is_cut = [&](int src, int) { return src == 5 && late.orders > 25; };
  EXPECT_THAT(late.stress(latency_stress(8)), ElementsAre("unreachable-node n5"));

  StressedRanks dead(8, kRankANode);
  dead.is_cut = [](int, int) { return true; };
  EXPECT_THAT(dead.stress(latency_stress(-1)), ElementsAre(HasSubstr("unreachable-node")));
  EXPECT_LE(dead.orders, 8);
}

TEST(StressRun, IsUndecidedWhenInterruptedBeforeItsRetests) {
  StressedRanks ranks(8, kRankANode);
  ranks.fabric.slow_down(one_way(0, 1), 0.5);
  ranks.most_turns = 2;
  EXPECT_THAT(ranks.stress(group_stress(2, -1)), IsEmpty());
  EXPECT_TRUE(ranks.undecided);
  EXPECT_THAT(ranks.printed, testing::ContainsRegex("n6:6 n7:7 +[0-9.]+ +- "));
}

TEST(StressRun, PrintsEachPairOnceAPassAsCsv) {
  StressedRanks ranks(3, {0, 1, 2});
  StressSettings settings = latency_stress(2);
  settings.csv = true;
  ranks.stress(settings);
  const std::vector<std::string> rows = split(ranks.printed, "\n");
  EXPECT_EQ(rows.size(), 6);
  EXPECT_THAT(
      rows,
      testing::Each(testing::MatchesRegex("(n0, 0, n1, 1|n0, 0, n2, 2|n1, 1, n2, 2), [14]\\.00")));
}

}  // namespace
}  // namespace fabric_diag

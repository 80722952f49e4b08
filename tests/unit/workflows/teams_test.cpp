#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "made_up_fabric.hpp"
#include "measure/groups/collectives.hpp"
#include "measure/groups/workers.hpp"

namespace fabric_diag {
namespace {

// Ranks whose collectives take log2(ranks) steps of their slowest pair, give or take 15%.
class TeamRanks : public Ranks {
 public:
  explicit TeamRanks(const MadeUpFabric& made_up, unsigned seed = 1)
      : fabric(made_up), random_(seed) {
    table.endpoints = fabric.placement;
    const auto count = static_cast<std::uint32_t>(table.endpoints.size());
    for (std::uint32_t src = 0; src < count; ++src) {
      for (std::uint32_t step = 1; step < std::min(count, 32U); ++step) {
        const std::uint32_t dst = (src + step) % count;
        table.pairs.push_back(
            {src, dst, fabric.latency_us(src, dst), fabric.bandwidth_MBps(src, dst)});
      }
    }
  }

  std::vector<std::optional<Reply>> exchange(Order order, Deadline /*deadline*/) override {
    ++orders;
    // As it comes through the wire.
    order = protocol_message<Order>(protocol_line(verb::kMeasure, order));
    const auto& together = std::get<experiment::Together>(order.experiment);
    const std::vector<int> members = together.team.members();
    std::vector<std::optional<Reply>> replies(fabric.placement.size(), Reply{});
    const auto* collective = std::get_if<experiment::Collective>(&together.task);
    const double call_us = collective == nullptr ? 0 : noise() * time_us(*collective, members);
    for (const int rank : members) {
      Reading& reading = replies[rank]->readings.emplace_back();
      reading.latency_us = collective == nullptr ? noise() * 100 / clock_of(rank) : call_us;
      reading.bandwidth_MBps = noise() * (rank == with_slow_memory ? 1500 : 10000);
    }
    return replies;
  }
  bool is_lost(int /*rank*/) const override { return false; }
  bool usable() const override { return true; }
  std::vector<Outage> take_outages() override { return {}; }

  Lines slow_members() {
    Controller controller(*this, fabric.placement);
    Teams teams(controller, Deadline::in(3600));
    Lines hosts;
    for (const SlowMember& member :
         test_collectives(teams, teams.ranks(), table, true).slow_members)
      hosts.push_back(member.host);
    return hosts;
  }

  Lines slow_workers() {
    Controller controller(*this, fabric.placement);
    Teams teams(controller, Deadline::in(3600));
    Lines hosts;
    for (const SlowWorker& worker : find_slow_workers(teams)) hosts.push_back(worker.host);
    return hosts;
  }

  MadeUpFabric fabric;
  TimingTable table;
  std::set<int> doublers;  // each adds the time of a sound allreduce of all nodes to its own
  std::map<int, double> clocks;
  int with_slow_memory = -1;
  double disturbed_share = 0;  // of the timings, which then take four times as long
  int orders = 0;

 private:
  double noise() {
    const bool is_disturbed =
        disturbed_share > 0 && std::bernoulli_distribution(disturbed_share)(random_);
    return (is_disturbed ? 4 : 1) * std::uniform_real_distribution(0.85, 1.15)(random_);
  }
  double clock_of(int rank) const { return clocks.count(rank) != 0 ? clocks.at(rank) : 1; }

  double time_us(const experiment::Collective& collective, const std::vector<int>& members) const {
    double step_us = 0;
    bool is_doubled = false;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const int peer = members[(i + 1) % members.size()];
      step_us =
          std::max<double>(step_us, fabric.latency_us(members[i], peer) +
                                        collective.bytes / fabric.bandwidth_MBps(members[i], peer));
      is_doubled = is_doubled || doublers.count(members[i]) != 0;
    }
    const auto steps = [](std::size_t ranks) { return std::ceil(std::log2(ranks)); };
    is_doubled = is_doubled && !collective.is_plain && collective.bytes == 8;
    return step_us * (steps(members.size()) + (is_doubled ? steps(fabric.placement.size()) : 0));
  }

  std::mt19937 random_;
};

TEST(Teams, ANodeThatDoublesACollectiveIsNamedAtAnySizeAndPlace) {
  for (const int nodes : {3, 4, 5, 7, 16, 33, 300}) {
    for (int node = 0; node < nodes; node += 1 + nodes / 8) {
      TeamRanks ranks(MadeUpFabric(nodes), node);
      ranks.doublers = {node};
      EXPECT_THAT(ranks.slow_members(), testing::ElementsAre("n" + std::to_string(node))) << nodes;
      EXPECT_LT(ranks.orders, 100);
    }
  }
}

TEST(Teams, TwoSlowNodesDoNotHideEachOther) {
  for (const int second : {3, 6, 13}) {
    TeamRanks ranks{MadeUpFabric(16)};
    ranks.doublers = {2, second};
    EXPECT_THAT(ranks.slow_members(),
                testing::UnorderedElementsAre("n2", "n" + std::to_string(second)));
  }
}

TEST(Teams, DisturbedTimingsHideNoSlowNodeAndBlameNoOther) {
  int named = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    TeamRanks ranks(MadeUpFabric(16), seed);
    ranks.disturbed_share = 0.1;
    EXPECT_THAT(ranks.slow_members(), testing::IsEmpty()) << seed;
    ranks.doublers = {5};
    const Lines found = ranks.slow_members();
    EXPECT_THAT(found, testing::Each("n5")) << seed;
    named += static_cast<int>(found.size());
  }
  EXPECT_GE(named, 190);
}

TEST(Teams, NoNodeIsNamedForWhatAllShareOrForItsPlace) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    EXPECT_THAT(TeamRanks(MadeUpFabric(3 + seed), seed).slow_members(), testing::IsEmpty());
    MadeUpFabric far(3 + seed);
    far.delay([](int src, int dst) { return src == 1 || dst == 1; }, 2.5);
    EXPECT_THAT(TeamRanks(far, seed).slow_members(), testing::IsEmpty()) << seed;
    TeamRanks all(MadeUpFabric(8), seed);
    all.doublers = {0, 1, 2, 3, 4, 5, 6, 7};
    EXPECT_THAT(all.slow_members(), testing::IsEmpty());
  }
}

TEST(Teams, ANodeWithSlowMemoryIsFound) {
  TeamRanks ranks{MadeUpFabric(8)};
  ranks.with_slow_memory = 3;
  EXPECT_THAT(ranks.slow_workers(), testing::ElementsAre("n3"));
}

TEST(Teams, AThrottledNodeIsSlowOnlyAmongItsKind) {
  TeamRanks throttled{MadeUpFabric(8)};
  throttled.clocks = {{5, 0.4}, {2, 0.85}};
  EXPECT_THAT(throttled.slow_workers(), testing::ElementsAre("n5"));
  throttled.fabric.placement[5].kind = "older";
  EXPECT_THAT(throttled.slow_workers(), testing::IsEmpty());
}

}  // namespace
}  // namespace fabric_diag

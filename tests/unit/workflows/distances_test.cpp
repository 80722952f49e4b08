// The probe on rings, tori and blocks.

#include <gmock/gmock.h>

#include "simulated_ranks.hpp"

namespace fabric_diag {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// The first `nodes` places of a ring or torus. Each hop adds latency and costs bandwidth.
MadeUpFabric torus_fabric(int nodes, const std::vector<int>& extent) {
  MadeUpFabric fabric(nodes);
  for (Endpoint& end : fabric.placement) {
    end.unit = {extent.size() == 1 ? UnitShape::Ring : UnitShape::Torus, "pod", {}, extent};
    int rest = end.rank;
    for (const int size : extent)
      end.unit.position.push_back(std::exchange(rest, rest / size) % size);
  }
  for (int hops = 2; hops <= 8; ++hops) {
    const auto are_that_far = [extent, hops](int src, int dst) {
      int distance = 0;
      for (const int size : extent) {
        const int steps =
            std::abs(std::exchange(src, src / size) % size - std::exchange(dst, dst / size) % size);
        distance += std::min(steps, size - steps);
      }
      return distance == hops;
    };
    fabric.delay(are_that_far, static_cast<float>(hops));
    fabric.slow_down(are_that_far, 2 / static_cast<float>(hops + 1));
  }
  return fabric;
}

MadeUpFabric block_fabric(int nodes, int per_block) {
  MadeUpFabric fabric(nodes);
  for (Endpoint& end : fabric.placement)
    end.unit = {UnitShape::Block, "b" + std::to_string(end.rank / per_block), {}};
  const auto are_apart = [](int size) {
    return [size](int src, int dst) { return src / size != dst / size; };
  };
  fabric.slow_down(are_apart(per_block), 0.25);
  fabric.delay(are_apart(per_block), 3);
  fabric.slow_down(are_apart(2 * per_block), 0.6);
  fabric.delay(are_apart(2 * per_block), 1.5);
  return fabric;
}

MadeUpFabric of_unknown_size(MadeUpFabric fabric) {
  for (Endpoint& end : fabric.placement) end.unit.extent.clear();
  return fabric;
}

TEST(PairProbe, TellsASlowNodeFromDistance) {
  const std::map<std::string, MadeUpFabric> fabrics = {
      {"ring of 3", torus_fabric(3, {3})},
      {"ring of unknown size", of_unknown_size(torus_fabric(8, {8}))},
      {"torus of unknown size", of_unknown_size(torus_fabric(16, {4, 2, 2}))},
      {"ring of 4", torus_fabric(4, {4})},
      {"ring of 5", torus_fabric(5, {5})},
      {"ring of 16", torus_fabric(16, {16})},
      {"part of a ring", torus_fabric(6, {16})},
      {"flat torus", torus_fabric(4, {2, 2, 1})},
      {"torus", torus_fabric(32, {4, 4, 2})},
      {"2 blocks", block_fabric(6, 3)},
      {"3 blocks", block_fabric(9, 3)},
      {"4 blocks", block_fabric(8, 2)}};
  for (const auto& [name, healthy] : fabrics) {
    EXPECT_THAT(accusations(Trial(healthy).run().findings), IsEmpty()) << name;
    for (const int slow : {0, 2}) {
      for (const bool both_ways : {false, true}) {
        MadeUpFabric fabric = healthy;
        fabric.slow_down(
            [=](int src, int dst) { return src == slow || (both_ways && dst == slow); }, 0.7);
        EXPECT_THAT(accusations(Trial(fabric).run().findings),
                    ElementsAre("slow-node n" + std::to_string(slow)))
            << name << (both_ways ? ", both ways" : "");
      }
    }
  }
}

TEST(PairProbe, NamesOnlyTheEndsOfASlowLinkInARing) {
  for (const auto& [nodes, size, before] :
       {std::tuple(8, 8, 1), {8, 8, 7}, {6, 16, 1}, {12, 16, 2}}) {
    MadeUpFabric fabric = torus_fabric(nodes, {size});
    const auto passes_link = [size = size, before = before](int src, int dst) {
      const int ahead = (dst - src + size) % size;
      return 2 * ahead <= size ? (before - src + size) % size < ahead
                               : (before - dst + size) % size < size - ahead;
    };
    fabric.slow_down(passes_link, 0.4);
    const auto [low, high] = std::minmax({before, (before + 1) % size});
    EXPECT_THAT(accusations(Trial(fabric).run().findings),
                ElementsAre("slow-pair n" + std::to_string(low) + ",n" + std::to_string(high)))
        << nodes << " of " << size;
  }
}

TEST(PairProbe, NamesANodeThatIsAloneInItsBlock) {
  MadeUpFabric fabric(5);
  for (Endpoint& end : fabric.placement) end.unit = {UnitShape::Block, "b" + end.host, {}};
  fabric.slow_down([](int src, int dst) { return src == 1 || dst == 1; }, 0.7);
  EXPECT_THAT(accusations(Trial(fabric).run().findings), ElementsAre("slow-node n1"));
}

TEST(PairProbe, NamesASlowBlockWithoutAnUplink) {
  MadeUpFabric fabric = block_fabric(12, 3);
  fabric.slow_down([](int src, int dst) { return (src < 3) != (dst < 3); }, 0.2);
  const Findings findings = Trial(fabric).run().findings;
  ASSERT_THAT(accusations(findings), ElementsAre("slow-switch n0,n1,n2"));
  EXPECT_THAT(findings[0].summary, testing::HasSubstr("to and from block b0"));
  EXPECT_THAT(findings[0].advice, testing::Not(testing::ContainsRegex("uplink|switch")));
}

TEST(PairProbe, BlamesTheLeafThatIsAloneUnderItsSpineOrIsABlockToo) {
  MadeUpFabric fabric(8, 2);
  for (Endpoint& end : fabric.placement) {
    end.switches.insert(end.switches.begin() + 1, "over" + end.switches.back());
    end.unit = {UnitShape::Block, "b" + std::to_string(end.rank / 2), {}};
  }
  fabric.slow_down([](int src, int dst) { return (src < 2) != (dst < 2); }, 0.7);
  const Findings findings = Trial(fabric).run().findings;
  ASSERT_THAT(accusations(findings), ElementsAre("slow-switch n0,n1"));
  EXPECT_EQ(findings[0].switch_name, "leaf0");
}

}  // namespace
}  // namespace fabric_diag

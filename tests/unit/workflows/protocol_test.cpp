#include <gmock/gmock.h>

#include <set>

#include "measure/pairs/lanes.hpp"
#include "mpi/protocol.hpp"

namespace fabric_diag {
namespace {

using testing::ElementsAre;

TEST(Protocol, OrdersAndRepliesSurviveTheWire) {
  Order order{
      experiment::Flood{0.25, 4096}, 1.5, {{{0, 7, 0}, {3, 0, 1}}, {-1, 0}, 9, 0, 0, {0}, 2}};
  order.sequence = 123456;
  const std::string line = protocol_line(verb::kMeasure, order);
  const auto read = protocol_message<Order>(line);
  EXPECT_EQ(protocol_line(verb::kMeasure, read), line);
  EXPECT_EQ(std::get<experiment::Flood>(read.experiment).message_bytes, 4096);
  EXPECT_EQ(read.sequence, 123456);
  EXPECT_EQ(read.schedule.listed.at(1).turn, 1);
  EXPECT_THAT(read.schedule.rounds, ElementsAre(-1, 0));
  EXPECT_EQ(read.schedule.waves, 2);

  Reply reply{7, false, {{22, 117000, 11901.25, 1.125}, {}, {}}};
  EXPECT_EQ(protocol_line(verb::kReply, reply), "reply 7 0 3 22 117000 11901 1.125;;;");
  reply.readings[2].progress = Progress::Missed;
  reply.readings[2].waits.seconds = 0.15;
  const auto heard = protocol_message<Reply>(protocol_line(verb::kReply, reply));
  ASSERT_EQ(heard.readings.size(), 3U);
  EXPECT_EQ(heard.readings[1].progress, Progress::Complete);
  EXPECT_EQ(heard.readings[2].progress, Progress::Missed);
  EXPECT_EQ(heard.readings[2].waits.seconds, 0.15);
}

TEST(Schedule, EverySlotMeetsEveryOtherOnce) {
  for (int slots = 2; slots < 40; ++slots) {
    std::multiset<std::pair<int, int>> met;
    for (int round = 0; round < round_count(slots); ++round) {
      for (int slot = 0; slot < slots; ++slot) {
        const int other = partner_in_round(slot, round, slots);
        if (other < 0) continue;
        ASSERT_EQ(partner_in_round(other, round, slots), slot);
        ASSERT_EQ(met.count({slot, other}), 0U);
        met.emplace(slot, other);
      }
    }
    EXPECT_EQ(met.size(), static_cast<std::size_t>(slots * (slots - 1)));
  }
}

TEST(Schedule, TheFirstRoundsCoverEveryNodeAndUplinkOfALargeCluster) {
  constexpr int kSlots = 10001;
  constexpr int kPerLeaf = 40;
  std::set<int> nodes_that_crossed;
  const std::vector<int> rounds = round_order(kSlots);
  for (int i = 0; i < 4; ++i) {
    for (int slot = 0; slot < kSlots; ++slot) {
      const int other = partner_in_round(slot, rounds[i], kSlots);
      if (other >= 0 && other / kPerLeaf != slot / kPerLeaf) nodes_that_crossed.insert(slot);
    }
  }
  EXPECT_EQ(nodes_that_crossed.size(), static_cast<std::size_t>(kSlots));
}

}  // namespace
}  // namespace fabric_diag

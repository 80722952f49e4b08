#include <gmock/gmock.h>

#include "mpi/protocol.hpp"
#include "mpi/rate.hpp"
#include "step/whereabouts.hpp"
#include "step/wire.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

TEST(Wire, LongMessagesOfSeveralTasksSurviveInterleaving) {
  const std::string long_body = std::string(3000, 'x') + "\nsecond line\n";
  const std::string first = to_wire({1, Topic::Snapshot, long_body});
  std::vector<std::string_view> lines = split_lines(first);
  const std::string second = to_wire({2, Topic::RankExited, "7"});
  lines.insert(lines.begin() + 1, {split_lines(second).at(0), "srun: a warning"});

  WireReader reader;
  std::string stray;
  std::vector<std::string> bodies;
  for (const std::string_view line : lines) {
    EXPECT_LT(line.size(), 1023U);
    if (const auto message = reader.take(line, stray)) bodies.push_back(message->body);
  }
  EXPECT_THAT(bodies, testing::ElementsAre("7", long_body));
  EXPECT_EQ(stray, "srun: a warning\n");
}

TEST(Protocol, AnOrderForAWholeRoundIsShortAndHonoursItsSkips) {
  const Order order{{}, 0, {{}, {3}, 10000, 0, 0, {5}}};
  const std::string line = protocol_line("", order);
  EXPECT_LT(line.size(), 60U);
  const Schedule read = protocol_message<Order>(line).schedule;
  EXPECT_EQ(read.matches_of(4).at(0).sender, 2);
  EXPECT_EQ(read.matches_of(2).at(0).receiver, 4);
  EXPECT_TRUE(read.matches_of(1).empty());
  EXPECT_TRUE(read.matches_of(10000).empty());
}

TEST(SteadyRate, IgnoresAnOpeningBurstAndLateSightings) {
  std::vector<Arrival> arrivals;
  for (int piece = 1; piece <= 20; ++piece) {
    const double bytes = piece * 32e3;
    const double arrived = std::max(bytes - 64e3, 1.0 * piece) / 50e6;
    // The receiver was away from the 7th piece until the 12th, and again at the end.
    const double seen = piece >= 7 && piece < 12 ? (12 * 32e3 - 64e3) / 50e6 : arrived;
    arrivals.push_back({bytes, piece == 20 ? seen + 0.004 : seen});
  }
  EXPECT_NEAR(steady_rate(arrivals, 0), 50e6, 1e3);
}

TEST(SteadyRate, IsNotRaisedByABurstThatOnlyAQuietStreamShowed) {
  const auto seen_from = [](int first_seen) {
    std::vector<Arrival> arrivals;
    for (int piece = 1; piece <= 16; ++piece) {
      arrivals.push_back(
          {piece * 32e3, std::max(std::max(piece, first_seen) * 32e3 - 96e3, 1.0 * piece) / 50e6});
    }
    return arrivals;
  };
  const double burst = burst_bytes_of(seen_from(1), steady_rate(seen_from(1), 0));
  EXPECT_NEAR(burst, 96e3, 100);
  EXPECT_NEAR(steady_rate(seen_from(12), burst), 50e6, 1e4);
}

TEST(SteadyRate, IsTrueOnASlowLinkWithNoBurst) {
  std::vector<Arrival> arrivals;
  for (int piece = 1; piece <= 25; ++piece) arrivals.push_back({piece * 12e3, 2e-4 + piece * 1e-3});
  EXPECT_NEAR(steady_rate(arrivals, 0), 12e6, 0.2e6);
}

TEST(Whereabouts, TellsWaitingForPeersFromHoldingThemUp) {
  const std::string handler = "/opt/probe-openmpi.so(+0x1)[0x1]";
  const std::string sleep = "/lib/libc.so.6(nanosleep+0x13)[0x2]";
  const std::string init = "/usr/lib/libmpi.so.40(ompi_mpi_init+0x9)[0x3]";
  EXPECT_TRUE(whereabouts_of({handler, sleep, init}).in_mpi_wait);
  const Whereabouts stuck =
      whereabouts_of({handler, sleep, "/usr/lib/libpsm2.so.2(+0x4)[0x4]", init});
  EXPECT_FALSE(stuck.in_mpi_wait);
  EXPECT_EQ(stuck.library, "libpsm2.so.2");
  EXPECT_FALSE(whereabouts_of({}).in_mpi_wait);
}

}  // namespace
}  // namespace fabric_diag

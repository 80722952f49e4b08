#include <algorithm>
#include <vector>

#include "perform.hpp"
#include "preemption.hpp"
#include "stream.hpp"

namespace fabric_diag {
namespace {

constexpr std::int32_t kPing = 1;
constexpr std::int32_t kLastPing = 0;

// Half a round trip, in microseconds.
double measure_latency(const Link& link, double seconds) {
  // Round trips are timed in blocks long enough to hide the cost of reading the clock.
  constexpr double kShortestBlockSeconds = 20e-6;
  constexpr std::size_t kFewestBlocks = 5;
  std::int32_t* const echo = lasting_word();
  std::vector<double> round_trips;
  const double start = now_seconds();
  for (int block = 1; round_trips.size() < kFewestBlocks || now_seconds() - start < seconds;) {
    const double before = now_seconds();
    for (int trip = 0; trip < block; ++trip) {
      link.send_word(Purpose::Ping, kPing);
      MPI_Request request = link.start_receive(Purpose::Ping, echo, sizeof *echo);
      link.wait_closely(request);
    }
    const double took = now_seconds() - before;
    round_trips.push_back(took / block);
    if (took < kShortestBlockSeconds) block *= 2;
  }
  link.send_word(Purpose::Ping, kLastPing);

  // Disturbances only add time, so the lower quartile is the steadiest figure near the usual one.
  // Of a few trips, most may be disturbed.
  const auto quartile =
      round_trips.begin() + (round_trips.size() < 20 ? 0 : round_trips.size() / 4);
  std::nth_element(round_trips.begin(), quartile, round_trips.end());
  return *quartile / 2 * 1e6;
}

void echo_pings(const Link& link) {
  std::int32_t* const ping = lasting_word();
  while (true) {
    MPI_Request request = link.start_receive(Purpose::Ping, ping, sizeof *ping);
    link.wait_closely(request);
    if (*ping == kLastPing) return;
    link.send_word(Purpose::Ping, kPing);
  }
}

}  // namespace

void perform(const experiment::Transfer& transfer, const Link& link, bool sends, Reading& reading) {
  const PreemptionWatch pings;
  if (sends) {
    reading.latency_us = measure_latency(link, transfer.ping_seconds);
  } else {
    echo_pings(link);
  }
  reading.pings_preempted_percent = pings.queued_percent();
  reading.progress = Progress::SmallMessages;
  if (transfer.stream_seconds == 0) return;

  static Streamer streamer;
  const PreemptionWatch streams;
  for (const bool sending : {sends, !sends}) {
    if (sending) {
      streamer.send(link, transfer);
    } else {
      streamer.receive(link, transfer, reading);
    }
    if (!transfer.both_ways) break;
  }
  reading.stream_preempted_percent = streams.lost_percent();
  if (naps_at(transfer.expected_MBps)) reading.stream_busy_percent = streams.busy_percent();
}

}  // namespace fabric_diag

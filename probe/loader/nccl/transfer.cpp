// NCCL matches messages by their order and size alone. So the round trips are a fixed number, and a
// stream is a few volleys, whose size the receiver names beforehand.

#include "loader/nccl/bench.hpp"
#include "mpi/preemption.hpp"
#include "mpi/rate.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kVolleyPieces = 12;
constexpr std::size_t kPieceStep = 4 << 10;
constexpr std::size_t kFirstVolleyBytes = kVolleyPieces * 3 * kPieceStep;

// Half a round trip, in microseconds. It includes the launch of the GPU's kernels.
double make_round_trips(GpuLink& link, bool leads) {
  constexpr int kBlocks = 6;
  constexpr int kTripsInBlock = 3;
  constexpr std::size_t kPingBytes = 8;
  const Bench& bench = link.bench;
  double best = 0;
  for (int block = 0; block < kBlocks; ++block) {
    const double start = now_seconds();
    for (int trip = 0; trip < kTripsInBlock; ++trip) {
      if (leads) bench.nccl.send(bench.outbox, kPingBytes, link.peer);
      bench.nccl.receive(bench.inbox, kPingBytes, link.peer);
      if (!leads) bench.nccl.send(bench.outbox, kPingBytes, link.peer);
    }
    link.wait();
    const double took = now_seconds() - start;
    if (block == 0 || took < best) best = took;
  }
  return leads ? best / kTripsInBlock / 2 * 1e6 : 0;
}

struct Volley {
  std::size_t piece_bytes;
  std::size_t pieces;

  explicit Volley(std::size_t bytes)
      : piece_bytes(std::clamp(bytes / kVolleyPieces / kPieceStep * kPieceStep, kPieceStep,
                               kGpuBufferBytes)),
        pieces(std::max<std::size_t>(bytes / piece_bytes, 1)) {}
};

// Each piece starts elsewhere in the pattern, so a stale one does not pass the check.
std::size_t start_of_piece(int serial, std::size_t piece) {
  constexpr std::size_t kAlignment = 256;
  return (static_cast<std::size_t>(serial) * 97 + piece) * kAlignment % kPatternBytes;
}

// On a slow link, polling would cost more CPU than the stream.
double nap_in(const Volley& volley) { return volley.piece_bytes < (128 << 10) ? 100e-6 : 0; }

void send_volleys(GpuLink& link, int serial) {
  const Bench& bench = link.bench;
  std::size_t sent = 0;
  double nap = 0;
  while (true) {
    const std::uint64_t bytes = link.receive_word(nap);
    if (bytes == 0) return;
    const Volley volley(bytes);
    for (std::size_t piece = 0; piece < volley.pieces; ++piece) {
      bench.nccl.send(bench.outbox + start_of_piece(serial, sent++), volley.piece_bytes, link.peer);
    }
    nap = nap_in(volley);
    link.wait(nap);
  }
}

// Only its start, as a copy from the GPU takes as long as the transfer.
bool holds_piece(const Bench& bench, std::size_t start, std::size_t bytes) {
  std::vector<char> arrived(std::min(bytes, kPatternBytes));
  bench.gpu.read(arrived.data(), bench.inbox, arrived.size());
  for (std::size_t at = 0; at < arrived.size(); ++at) {
    if (arrived[at] != bench.pattern[(start + at) % kPatternBytes]) return false;
  }
  return true;
}

void receive_volleys(GpuLink& link, const experiment::Transfer& transfer, int serial,
                     Reading& reading) {
  // A rate seen over few bytes may be a burst.
  constexpr double kMostGrowth = 16;
  constexpr double kLongestVolleySeconds = 0.3;
  const double fewest_bytes = std::max(300e3, 5.5 * transfer.burst_bytes);
  const Bench& bench = link.bench;
  std::size_t received = 0;
  for (double bytes = kFirstVolleyBytes;;) {
    const Volley volley(static_cast<std::size_t>(bytes));
    // First, or what arrives while this rank is off its CPU would seem to have taken no time.
    const double start = now_seconds();
    link.send_word(static_cast<std::uint64_t>(bytes));
    std::vector<Arrival> arrivals;
    for (std::size_t piece = 1; piece <= volley.pieces; ++piece, ++received) {
      bench.nccl.receive(bench.inbox, volley.piece_bytes, link.peer);
      link.wait(nap_in(volley));
      arrivals.push_back({static_cast<double>(piece * volley.piece_bytes), now_seconds() - start});
      reading.received_KiB += volley.piece_bytes / 1024;
    }
    const Arrival& last = arrivals.back();
    const double rate = steady_rate(arrivals, transfer.burst_bytes);
    const double wanted = std::max(rate * transfer.stream_seconds, fewest_bytes);
    if (last.bytes < 0.75 * wanted &&
        last.seconds < std::max(kLongestVolleySeconds, transfer.stream_seconds) / 2) {
      bytes = std::min(
          {wanted, kMostGrowth * last.bytes, last.bytes * kLongestVolleySeconds / last.seconds});
      continue;
    }
    link.send_word(0);
    reading.bandwidth_MBps = rate / 1e6;
    if (const double burst = burst_bytes_of(arrivals, rate); burst > 0.01 * last.bytes)
      reading.burst_KiB = static_cast<std::uint32_t>(burst / 1024);
    reading.corrupt = !holds_piece(bench, start_of_piece(serial, received - 1), volley.piece_bytes);
    return;
  }
}

}  // namespace

void transfer_between_gpus(const experiment::Transfer& transfer, GpuLink& link, bool sends,
                           int serial, Reading& reading) {
  if (transfer.ping_seconds == 0) return;  // they were only to connect
  const PreemptionWatch pings;
  reading.latency_us = make_round_trips(link, sends);
  reading.pings_preempted_percent = pings.queued_percent();
  reading.progress = Progress::SmallMessages;
  if (transfer.stream_seconds == 0) return;

  const PreemptionWatch streams;
  for (const bool sending : {sends, !sends}) {
    if (sending) {
      send_volleys(link, serial);
    } else {
      receive_volleys(link, transfer, serial, reading);
    }
    if (!transfer.both_ways) break;
  }
  reading.stream_preempted_percent = streams.lost_percent();
}

}  // namespace fabric_diag

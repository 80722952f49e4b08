#include "loader/nccl/bench.hpp"

namespace fabric_diag {
namespace {

// The best of a few. The first call also connects the ranks.
double seconds_of_sum(Bench& bench, std::size_t count, int calls_at_once) {
  constexpr int kTries = 4;
  constexpr double kNoDeadline = 1e9;  // the controller has one
  GpuLink all(bench, -1, kNoDeadline);
  double best = 0;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const double start = now_seconds();
    for (int call = 0; call < calls_at_once; ++call) {
      bench.nccl.sum_int32(bench.outbox, bench.inbox, count);
    }
    all.wait();
    const double took = (now_seconds() - start) / calls_at_once;
    if (attempt == 0 || took < best) best = took;
  }
  return best;
}

}  // namespace

// It overwrites the pattern, so it comes after the last transfer.
Reading sum_over_gpus(Bench& bench, std::size_t bytes) {
  constexpr std::size_t kPeriod = 251;
  bytes = std::min(bytes, kGpuBufferBytes);
  std::vector<std::int32_t> numbers(bytes / sizeof(std::int32_t));
  for (std::size_t at = 0; at < numbers.size(); ++at) numbers[at] = bench.rank + at % kPeriod;
  bench.gpu.write(bench.outbox, numbers.data(), bytes);

  Reading reading;
  reading.latency_us = 1e6 * seconds_of_sum(bench, 1, 4);
  const std::int64_t ranks = bench.ranks;
  const double bus_bytes = 2.0 * bytes * (ranks - 1) / ranks;
  reading.bandwidth_MBps = bus_bytes / seconds_of_sum(bench, numbers.size(), 2) / 1e6;
  reading.received_KiB = bytes / 1024;
  bench.gpu.read(numbers.data(), bench.inbox, bytes);
  for (std::size_t at = 0; at < numbers.size(); ++at) {
    reading.corrupt |=
        numbers[at] != static_cast<std::int32_t>(ranks * (ranks - 1) / 2 + ranks * (at % kPeriod));
  }
  return reading;
}

}  // namespace fabric_diag

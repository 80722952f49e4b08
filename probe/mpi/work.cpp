#include <cstring>
#include <utility>

#include "preemption.hpp"
#include "teammates.hpp"

namespace fabric_diag {
namespace {

// Each step needs the last one's result, so it takes the same number of cycles whatever the vector
// units, and whatever the core's other thread does.
void do_arithmetic() {
  constexpr int kSteps = 100'000;
  static volatile std::uint64_t kept = 1;
  std::uint64_t value = kept;
  for (int step = 0; step < kSteps; ++step) value = (value ^ (value >> 29)) * 0x9E3779B97F4A7C15;
  kept = value;
}

}  // namespace

void perform(const experiment::Work& /*work*/, double seconds, Reading& reading) {
  constexpr std::size_t kHalfBytes = 16 << 20;
  constexpr std::size_t kPieceBytes = 1 << 20;
  static std::vector<char> memory(2 * kHalfBytes, 1);

  // A cgroup's quota takes hold only within its period, so the arithmetic gets most of the time.
  const PreemptionWatch watch;
  double start = now_seconds();
  int pieces = 0;
  for (; now_seconds() - start < 0.9 * seconds; ++pieces) do_arithmetic();
  reading.latency_us = 1e6 * (now_seconds() - start) / std::max(pieces, 1);
  reading.stream_preempted_percent = watch.lost_percent();

  // The median piece, so that lost time is not counted twice.
  std::vector<double> times;
  start = now_seconds();
  for (double before = start;
       before - start < 0.1 * seconds || times.size() * kPieceBytes < kHalfBytes;) {
    char* const piece = memory.data() + times.size() * kPieceBytes % kHalfBytes;
    std::memcpy(piece + kHalfBytes, piece, kPieceBytes);
    const double after = now_seconds();
    times.push_back(after - std::exchange(before, after));
  }
  const auto median = times.begin() + times.size() / 2;
  std::nth_element(times.begin(), median, times.end());
  reading.bandwidth_MBps = kPieceBytes / *median / 1e6;
}

}  // namespace fabric_diag

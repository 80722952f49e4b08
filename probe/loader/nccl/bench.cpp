#include "loader/nccl/bench.hpp"

#include <sched.h>

#include <random>

#include "mpi/preemption.hpp"

namespace fabric_diag {
namespace {

// Apart by as much as the library's fast copies are aligned.
constexpr std::size_t kWordSlotBytes = 256;

}  // namespace

void Bench::allocate() {
  pattern.resize(kPatternBytes);
  std::generate(pattern.begin(), pattern.end(), std::mt19937());
  outbox = gpu.allocate(kGpuBufferBytes + kPatternBytes);
  inbox = gpu.allocate(kGpuBufferBytes);
  words = gpu.allocate(2 * kWordSlotBytes);
  for (std::size_t at = 0; at <= kGpuBufferBytes; at += kPatternBytes) {
    gpu.write(outbox + at, pattern.data(), kPatternBytes);
  }
}

void GpuLink::wait(double nap_seconds) {
  constexpr double kUsualWaitSeconds = 0.01;
  const double start = attention.look();
  const double begun = attention.present_seconds();
  while (!bench.gpu.is_idle()) {
    const double waited = attention.look() - start;
    if (waited > kUsualWaitSeconds) bench.nccl.throw_if_failed();
    if (waited > patience_seconds_) {
      attention.end_wait(begun);
      throw GpuError("the peer does not answer");
    }
    // The library's proxy thread moves the bytes, and may have no other CPU.
    if (nap_seconds > 0) {
      PreemptionWatch::nap(nap_seconds);
    } else {
      ::sched_yield();
    }
  }
  attention.look();
  attention.end_wait(begun);
}

void GpuLink::shake_hands() {
  constexpr double kNapSeconds = 100e-6;
  bench.nccl.send_and_receive(bench.words, bench.words + kWordSlotBytes, sizeof(std::uint64_t),
                              peer);
  wait(kNapSeconds);
}

void GpuLink::send_word(std::uint64_t word, double nap_seconds) {
  bench.gpu.write(bench.words, &word, sizeof word);
  bench.nccl.send(bench.words, sizeof word, peer);
  wait(nap_seconds);
}

std::uint64_t GpuLink::receive_word(double nap_seconds) {
  std::uint64_t word = 0;
  bench.nccl.receive(bench.words + kWordSlotBytes, sizeof word, peer);
  wait(nap_seconds);
  bench.gpu.read(&word, bench.words + kWordSlotBytes, sizeof word);
  return word;
}

}  // namespace fabric_diag

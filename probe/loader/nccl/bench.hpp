// A rank's GPU, communicator and buffers, and the experiments that it makes with them.
#pragma once

#include <cstdint>

#include "loader/nccl/communicator.hpp"
#include "mpi/attention.hpp"

namespace fabric_diag {

// What the network needs to reach its rate, in one message or one allreduce.
inline constexpr std::size_t kGpuBufferBytes = 32 << 20;
// What a stream sends repeats after this many bytes.
inline constexpr std::size_t kPatternBytes = 1 << 20;

struct Bench {
  Gpu& gpu;
  Communicator& nccl;
  int rank = 0;
  int ranks = 0;
  std::vector<char> pattern = {};  // the same on every rank
  char* outbox = nullptr;          // the pattern, over and over
  char* inbox = nullptr;
  char* words = nullptr;

  void allocate();
};

// Work with one peer, every wait with a deadline. All of it throws GpuError, after which the
// stream may never be idle again.
class GpuLink {
 public:
  GpuLink(Bench& bench, int peer, double patience_seconds)
      : bench(bench), peer(peer), patience_seconds_(patience_seconds) {}

  // For all that is on the stream. With no nap it spins.
  void wait(double nap_seconds = 0);

  void shake_hands();
  void send_word(std::uint64_t word, double nap_seconds = 0);
  std::uint64_t receive_word(double nap_seconds = 0);

  Bench& bench;
  const int peer;
  Attention attention;

 private:
  double patience_seconds_;
};

// Both ranks of a match make the same call. `serial` is the same at both, and another each time.
void transfer_between_gpus(const experiment::Transfer& transfer, GpuLink& link, bool sends,
                           int serial, Reading& reading);
void beat_between_gpus(const experiment::Heartbeat& beat, GpuLink& link, bool sends,
                       Reading& reading);

// All ranks make this one. The bandwidth is the bus's, and the bytes received are those of one sum.
Reading sum_over_gpus(Bench& bench, std::size_t bytes);

}  // namespace fabric_diag

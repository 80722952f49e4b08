#include <thread>

#include "loader/nccl/bench.hpp"

namespace fabric_diag {

void beat_between_gpus(const experiment::Heartbeat& beat, GpuLink& link, bool sends,
                       Reading& reading) {
  constexpr std::uint64_t kBeat = 1;
  constexpr std::uint64_t kLastBeat = 0;
  constexpr double kNapSeconds = 0.3e-3;
  link.attention.forget_waits();
  link.attention.report_waits_from(beat.stall_seconds);
  if (sends) {
    for (const double end = now_seconds() + beat.seconds; now_seconds() < end;) {
      link.send_word(kBeat, kNapSeconds);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      link.receive_word(kNapSeconds);
    }
    link.send_word(kLastBeat, kNapSeconds);
  } else {
    while (link.receive_word(kNapSeconds) == kBeat) link.send_word(kBeat, kNapSeconds);
  }
  reading.waits = link.attention.waits();
}

}  // namespace fabric_diag

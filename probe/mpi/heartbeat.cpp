#include <thread>

#include "perform.hpp"

namespace fabric_diag {

void perform(const experiment::Heartbeat& beat, const Link& link, bool sends, Reading& reading) {
  constexpr std::int32_t kBeat = 1;
  constexpr std::int32_t kLastBeat = 0;
  // About what a device's counters see of a beat, which is all headers.
  constexpr std::uint32_t kBeatBytes = 80;
  constexpr double kNapSeconds = 0.5e-3;
  link.attention().forget_waits();
  link.attention().report_waits_from(beat.stall_seconds);
  std::int32_t* const heard = lasting_word();
  std::uint32_t beats = 0;
  const auto listen = [&] {
    MPI_Request request = link.start_receive(Purpose::Ping, heard, sizeof *heard);
    link.wait(request, kNapSeconds);
    reading.received_KiB = ++beats * kBeatBytes / 1024;
    return *heard == kBeat;
  };
  if (!sends) {
    while (listen()) link.send_word(Purpose::Ping, kBeat);
    return;
  }
  for (const double end = now_seconds() + beat.seconds; now_seconds() < end;) {
    link.send_word(Purpose::Ping, kBeat);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    listen();
  }
  link.send_word(Purpose::Ping, kLastBeat);
}

}  // namespace fabric_diag

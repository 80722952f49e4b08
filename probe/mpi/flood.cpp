#include <array>
#include <optional>

#include "inbox.hpp"
#include "perform.hpp"
#include "preemption.hpp"

namespace fabric_diag {
namespace {

// The two ranks go through their windows of messages in step. With windows that slide, each one's
// permission to send gets stuck behind the other's data, and the directions take turns.
class FloodRun {
 public:
  FloodRun(const Link& link, const experiment::Flood& flood)
      : link_(link), bytes_(flood.message_bytes), inbox_(bytes_), seconds_(flood.seconds) {
    sends_.fill(MPI_REQUEST_NULL);
    receives_.fill(MPI_REQUEST_NULL);
  }
  FloodRun(const FloodRun&) = delete;
  FloodRun& operator=(const FloodRun&) = delete;
  ~FloodRun() {
    for (MPI_Request& request : receives_) {
      if (request != MPI_REQUEST_NULL) MPI_Cancel(&request);
    }
    for (Requests* requests : {&receives_, &sends_}) {
      for (MPI_Request& request : *requests) {
        if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
      }
    }
  }

  void run(Reading& reading) {
    const char* const payload = stress_payload();
    start_ = now_seconds();
    double receiving_seconds = 0;
    double received = 0;
    while (const auto opened = open_window(received == 0)) {
      // Sends first, so that their announcements go out ahead of the answers to the peer's.
      for (MPI_Request& send : sends_) send = link_.start_send(Purpose::Data, payload, bytes_);
      for (std::size_t i = 0; i < receives_.size(); ++i) {
        receives_[i] = link_.start_receive(Purpose::Data, inbox_.slot(i), bytes_);
      }
      await(receives_);
      receiving_seconds += now_seconds() - *opened;
      received += static_cast<double>(bytes_ * receives_.size());
      reading.received_KiB = static_cast<std::uint32_t>(received / 1024);
      await(sends_);
    }
    reading.flood_ms = static_cast<int>(1e3 * (now_seconds() - start_)) + 1;
    reading.bandwidth_MBps = received / receiving_seconds / 1e6;
    reading.corrupt = !inbox_.is_intact(receives_.size());
  }

 private:
  using Requests = std::array<MPI_Request, kMessagesInFlight>;

  void keep_deadline() const {
    if (now_seconds() - start_ > seconds_ + link_.patience_seconds()) throw NoAnswer{};
  }

  void await(Requests& requests) const {
    for (MPI_Request& request : requests) {
      link_.wait(request);
      keep_deadline();
    }
  }

  // Empty once either rank's time is up. Else the last moment at which the peer had not yet begun:
  // timing from there leaves out the wait for the slower direction, and never flatters the link.
  std::optional<double> open_window(bool is_first) const {
    constexpr double kSpinningSeconds = 150e-6;
    const double asked = now_seconds();
    const bool has_time = is_first || asked - start_ < seconds_;
    std::int32_t* const peer_has_time = lasting_word();
    MPI_Request answer = link_.start_receive(Purpose::Grant, peer_has_time, sizeof *peer_has_time);
    link_.send_word(Purpose::Grant, has_time ? 1 : 0);
    double opened = asked;
    while (true) {
      int done = 0;
      const double before = now_seconds();
      if (MPI_Test(&answer, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS) throw NoAnswer{};
      if (done != 0) break;
      opened = before;
      keep_deadline();
      if (before - asked > kSpinningSeconds) PreemptionWatch::nap(100e-6);
    }
    return has_time && *peer_has_time != 0 ? std::optional(opened) : std::nullopt;
  }

  const Link& link_;
  std::size_t bytes_;
  Inbox inbox_;
  double seconds_;
  double start_ = 0;
  Requests sends_{};
  Requests receives_{};
};

}  // namespace

void perform(const experiment::Flood& flood, const Link& link, bool /*sends*/, Reading& reading) {
  reading.progress = Progress::SmallMessages;
  const PreemptionWatch watch;
  FloodRun(link, flood).run(reading);
  reading.stream_preempted_percent = watch.lost_percent();
}

}  // namespace fabric_diag

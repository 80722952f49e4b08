#include "stress.hpp"

#include <array>
#include <cstring>
#include <optional>
#include <random>
#include <thread>

namespace fabric_diag {
namespace {

constexpr std::size_t kInboxBytes = std::size_t{4} * kLargestStressBytes;
constexpr std::size_t kPayloadPeriod = 4096;

// Every message has the same content, which repeats, and lands on a multiple of its period. So
// receives can share memory, and one that was given up does no harm when it lands later.
const char* stress_payload() {
  static const std::vector<char> payload = [] {
    std::vector<char> bytes(kLargestStressBytes);
    std::generate_n(bytes.begin(), kPayloadPeriod, std::mt19937());
    for (std::size_t at = kPayloadPeriod; at < bytes.size(); at += kPayloadPeriod) {
      std::copy_n(bytes.begin(), kPayloadPeriod, bytes.begin() + at);
    }
    return bytes;
  }();
  return payload.data();
}

// Where messages of one size land, in turn.
class Inbox {
 public:
  explicit Inbox(std::size_t bytes)
      : bytes_(bytes),
        stride_(std::max<std::size_t>(1, (bytes + kPayloadPeriod - 1) / kPayloadPeriod) *
                kPayloadPeriod),
        slots_(std::min<std::size_t>(kMessagesInFlight, kInboxBytes / stride_)) {
    std::memset(slot(0), 0, slots_ * stride_);
  }

  char* slot(std::size_t message) const {
    static std::vector<char> memory(kInboxBytes);
    return memory.data() + message % slots_ * stride_;
  }

  // Checking while the load runs would lighten it, so this sees each slot's last message.
  bool is_intact(std::size_t messages) const {
    for (std::size_t message = 0; message < std::min(messages, slots_); ++message) {
      if (std::memcmp(slot(message), stress_payload(), bytes_) != 0) return false;
    }
    return true;
  }

 private:
  std::size_t bytes_;
  std::size_t stride_;
  std::size_t slots_;
};

// The two ranks go through their windows of messages in step. With windows that slide, each one's
// permission to send gets stuck behind the other's data, and the directions take turns.
class Flood {
 public:
  Flood(const Link& link, const Order& order)
      : link_(link), bytes_(order.message_bytes), inbox_(bytes_), seconds_(order.window_seconds) {
    sends_.fill(MPI_REQUEST_NULL);
    receives_.fill(MPI_REQUEST_NULL);
  }
  Flood(const Flood&) = delete;
  Flood& operator=(const Flood&) = delete;
  ~Flood() {
    for (MPI_Request& request : receives_) {
      if (request != MPI_REQUEST_NULL) MPI_Cancel(&request);
    }
    for (Requests* requests : {&receives_, &sends_}) {
      for (MPI_Request& request : *requests) {
        if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
      }
    }
  }

  void run(Reply& reply) {
    const char* const payload = stress_payload();
    start_ = now_seconds();
    double receiving_seconds = 0;
    while (const auto opened = open_window(reply.bytes_received == 0)) {
      // Sends first, so that their announcements go out ahead of the answers to the peer's.
      for (MPI_Request& send : sends_) send = link_.start_send(Purpose::Data, payload, bytes_);
      for (std::size_t i = 0; i < receives_.size(); ++i) {
        receives_[i] = link_.start_receive(Purpose::Data, inbox_.slot(i), bytes_);
      }
      await(receives_);
      receiving_seconds += now_seconds() - *opened;
      reply.bytes_received += bytes_ * receives_.size();
      await(sends_);
    }
    reply.bandwidth_MBps = static_cast<double>(reply.bytes_received) / receiving_seconds / 1e6;
    reply.corrupt = !inbox_.is_intact(receives_.size());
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
      if (before - asked > kSpinningSeconds)
        std::this_thread::sleep_for(std::chrono::microseconds(100));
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

void make_trip(const Link& link, char* place, std::size_t bytes, bool leads) {
  MPI_Request theirs = link.start_receive(Purpose::Ping, place, bytes);
  if (!leads) link.wait_closely(theirs);
  MPI_Request mine = link.start_send(Purpose::Ping, stress_payload(), bytes);
  link.wait_closely(mine);
  if (leads) link.wait_closely(theirs);
}

// An empty message cannot say that it is the last, so trips are announced in batches.
double lead_trips(const Link& link, const Order& order, char* place) {
  constexpr std::size_t kFewestTrips = 7;
  constexpr std::int32_t kLargestBatch = 256;
  std::vector<float> trips;
  const double start = now_seconds();
  const auto wants_more = [&](double spent) {
    return spent < order.window_seconds ||
           (trips.size() < kFewestTrips && spent < order.patience_seconds / 4);
  };
  std::int32_t batch = 1;
  do {
    link.send_word(Purpose::Grant, batch);
    double before = now_seconds();
    for (std::int32_t trip = 0; trip < batch; ++trip) {
      make_trip(link, place, order.message_bytes, true);
      const double after = now_seconds();
      trips.push_back(static_cast<float>(after - before));
      before = after;
    }
    if (before - start < order.window_seconds / 8) batch = std::min(2 * batch, kLargestBatch);
  } while (wants_more(now_seconds() - start));
  link.send_word(Purpose::Grant, 0);

  // The lower quartile, as the probe takes it.
  std::nth_element(trips.begin(), trips.begin() + trips.size() / 4, trips.end());
  return trips[trips.size() / 4] / 2 * 1e6;
}

void follow_trips(const Link& link, const Order& order, char* place) {
  std::int32_t* const batch = lasting_word();
  do {
    MPI_Request announcement = link.start_receive(Purpose::Grant, batch, sizeof *batch);
    link.wait_closely(announcement);
    for (std::int32_t trip = 0; trip < *batch; ++trip) {
      make_trip(link, place, order.message_bytes, false);
    }
  } while (*batch > 0);
}

}  // namespace

void stress(const Link& link, const Order& order, bool leads, Reply& reply) {
  reply.progress = Progress::SmallMessages;
  if (order.exercise == Exercise::Flood) return Flood(link, order).run(reply);
  const Inbox inbox(order.message_bytes);
  if (leads) {
    reply.latency_us = lead_trips(link, order, inbox.slot(0));
  } else {
    follow_trips(link, order, inbox.slot(0));
  }
  reply.corrupt = !inbox.is_intact(1);
}

}  // namespace fabric_diag

#include "stress.hpp"

#include <cstring>
#include <deque>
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

// A full message that arrives is replaced by a new receive, so the peer ends its stream with as
// many empty messages as there are in flight.
class Flood {
 public:
  Flood(const Link& link, const Order& order)
      : link_(link), bytes_(order.message_bytes), inbox_(bytes_), window_(order.window_seconds) {}
  Flood(const Flood&) = delete;
  Flood& operator=(const Flood&) = delete;
  ~Flood() {
    for (MPI_Request& request : receives_) abandon(request, true);
    for (MPI_Request& request : sends_) abandon(request, false);
  }

  void run(Reply& reply) {
    stress_payload();  // made on first use, which must not be timed
    start_ = now_seconds();
    for (int i = 0; i < kMessagesInFlight; ++i) post_receive();
    for (int i = 0; i < kMessagesInFlight; ++i) post_send(bytes_);
    pump();
    reply.bytes_received = arrived_ * bytes_;
    if (arrived_ == 0) throw NoAnswer{};
    reply.bandwidth_MBps = static_cast<double>(reply.bytes_received) / last_arrival_ / 1e6;
    reply.corrupt = receives_.empty() && !inbox_.is_intact(arrived_);
  }

 private:
  static void abandon(MPI_Request& request, bool is_receive) {
    if (request == MPI_REQUEST_NULL) return;
    if (is_receive) MPI_Cancel(&request);
    MPI_Request_free(&request);
  }

  // The size of the oldest request's message if it is complete, which removes it; else -1.
  static int take_oldest(std::deque<MPI_Request>& requests, bool is_receive) {
    int done = 0;
    int bytes = 0;
    MPI_Status status;
    if (requests.empty()) return -1;
    if (MPI_Test(&requests.front(), &done, &status) != MPI_SUCCESS) throw NoAnswer{};
    if (done == 0) return -1;
    requests.pop_front();
    if (is_receive) MPI_Get_count(&status, MPI_BYTE, &bytes);
    return bytes;
  }

  double elapsed() const { return now_seconds() - start_; }
  void post_receive() {
    receives_.push_back(link_.start_receive(Purpose::Data, inbox_.slot(posted_++), bytes_));
  }
  void post_send(std::size_t bytes) {
    sends_.push_back(link_.start_send(Purpose::Data, stress_payload(), bytes));
  }

  // True if any message was completed.
  bool advance() {
    int received = 0;
    for (; received < kMessagesInFlight; ++received) {
      const int bytes = take_oldest(receives_, true);
      if (bytes < 0) break;
      if (bytes == 0) continue;
      ++arrived_;
      last_arrival_ = elapsed();
      post_receive();
    }
    int sent = 0;
    for (; sent < kMessagesInFlight && take_oldest(sends_, false) >= 0; ++sent) {
      if (elapsed() < window_) {
        post_send(bytes_);
      } else if (endings_sent_ < kMessagesInFlight) {
        ++endings_sent_;
        post_send(0);
      }
    }
    return received + sent > 0;
  }

  void pump() {
    constexpr double kBusySeconds = 150e-6;
    constexpr double kIdlePassSeconds = 40e-6;  // a longer pass was copying data
    const double patience = link_.patience_seconds();
    for (double moved = 0; !receives_.empty() || !sends_.empty();) {
      const double before = elapsed();
      if (advance()) moved = before;
      if (before - moved > patience) throw NoAnswer{};
      if (before > window_ + patience) {
        // A link that only trickles is measured by what has come so far.
        if (before - moved > patience / 2) throw NoAnswer{};
        return;
      }
      if (before - moved > kBusySeconds && elapsed() - before < kIdlePassSeconds) {
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      }
    }
  }

  const Link& link_;
  std::size_t bytes_;
  Inbox inbox_;
  double window_;
  double start_ = 0;
  double last_arrival_ = 0;
  std::deque<MPI_Request> receives_;
  std::deque<MPI_Request> sends_;
  std::size_t posted_ = 0;
  std::size_t arrived_ = 0;
  int endings_sent_ = 0;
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

#include "inbox.hpp"
#include "perform.hpp"
#include "preemption.hpp"

namespace fabric_diag {
namespace {

void make_trip(const Link& link, char* place, std::size_t bytes, bool leads) {
  MPI_Request theirs = link.start_receive(Purpose::Ping, place, bytes);
  if (!leads) link.wait_closely(theirs);
  MPI_Request mine = link.start_send(Purpose::Ping, stress_payload(), bytes);
  link.wait_closely(mine);
  if (leads) link.wait_closely(theirs);
}

// An empty message cannot say that it is the last, so trips are announced in batches.
double lead_trips(const Link& link, const experiment::Bounce& bounce, char* place) {
  constexpr std::size_t kFewestTrips = 7;
  constexpr std::int32_t kLargestBatch = 256;
  std::vector<float> trips;
  const double start = now_seconds();
  const auto wants_more = [&](double spent) {
    return spent < bounce.seconds ||
           (trips.size() < kFewestTrips && spent < link.patience_seconds() / 4);
  };
  std::int32_t batch = 1;
  do {
    link.send_word(Purpose::Grant, batch);
    double before = now_seconds();
    for (std::int32_t trip = 0; trip < batch; ++trip) {
      make_trip(link, place, bounce.message_bytes, true);
      const double after = now_seconds();
      trips.push_back(static_cast<float>(after - before));
      before = after;
    }
    if (before - start < bounce.seconds / 8) batch = std::min(2 * batch, kLargestBatch);
  } while (wants_more(now_seconds() - start));
  link.send_word(Purpose::Grant, 0);

  // The lower quartile, as the probe takes it.
  std::nth_element(trips.begin(), trips.begin() + trips.size() / 4, trips.end());
  return trips[trips.size() / 4] / 2 * 1e6;
}

void follow_trips(const Link& link, const experiment::Bounce& bounce, char* place) {
  std::int32_t* const batch = lasting_word();
  do {
    MPI_Request announcement = link.start_receive(Purpose::Grant, batch, sizeof *batch);
    link.wait_closely(announcement);
    for (std::int32_t trip = 0; trip < *batch; ++trip) {
      make_trip(link, place, bounce.message_bytes, false);
    }
  } while (*batch > 0);
}

}  // namespace

void perform(const experiment::Bounce& bounce, const Link& link, bool sends, Reading& reading) {
  reading.progress = Progress::SmallMessages;
  const PreemptionWatch watch;
  const Inbox inbox(bounce.message_bytes);
  if (sends) {
    reading.latency_us = lead_trips(link, bounce, inbox.slot(0));
  } else {
    follow_trips(link, bounce, inbox.slot(0));
  }
  reading.corrupt = !inbox.is_intact(1);
  reading.pings_preempted_percent = watch.queued_percent();
}

}  // namespace fabric_diag

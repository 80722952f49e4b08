#include "calls.hpp"
#include "preemption.hpp"
#include "teammates.hpp"

namespace fabric_diag {
namespace {

// The ranks that make traffic do so within cells, each of which is spread over all the nodes.
constexpr int kLargestCell = 32;
constexpr int kLoadTag = 1;

class Congestor {
 public:
  Congestor(const experiment::Load& load, const Teammates& cell)
      : cell_(cell),
        is_incast_(load.traffic == experiment::Load::Traffic::Incast),
        bytes_(load.bytes / cell.size()),
        sent_(bytes_),
        received_(load.bytes) {}

  void send_once() {
    std::vector<MPI_Request> requests;
    for (int distance = 1; distance < cell_.size(); ++distance) {
      const int peer = (cell_.rank() + distance) % cell_.size();
      if (!is_incast_ || cell_.rank() == 0) {
        require(MPI_Irecv(&received_[static_cast<std::size_t>(peer) * bytes_], bytes_, MPI_BYTE,
                          peer, kLoadTag, cell_.communicator(), &requests.emplace_back()));
      }
      if (!is_incast_ || peer == 0) {
        require(MPI_Isend(sent_.data(), bytes_, MPI_BYTE, peer, kLoadTag, cell_.communicator(),
                          &requests.emplace_back()));
      }
    }
    for (MPI_Request& request : requests) require(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }

 private:
  const Teammates& cell_;
  bool is_incast_;
  int bytes_;
  std::vector<char> sent_;
  std::vector<char> received_;
};

void make_traffic(const experiment::Load& load, double seconds, const Teammates& team,
                  const Teammates& cell) {
  if (load.traffic == experiment::Load::Traffic::None) {
    team.largest(0);
    return;
  }
  Congestor congestor(load, cell);
  congestor.send_once();  // sets up the connections
  team.largest(0);
  const double end = now_seconds() + seconds;
  while (cell.largest(now_seconds() - end) < 0) congestor.send_once();
}

// Half of each round trip that the rank with the lower number has made, in microseconds.
std::vector<float> time_trips(double seconds, const Teammates& team, int partner) {
  const auto send = [&](std::int64_t word) {
    require(MPI_Send(&word, sizeof word, MPI_BYTE, partner, kLoadTag, team.communicator()));
  };
  const auto receive = [&] {
    std::int64_t word = 0;
    require(MPI_Recv(&word, sizeof word, MPI_BYTE, partner, kLoadTag, team.communicator(),
                     MPI_STATUS_IGNORE));
    return word;
  };
  std::vector<float> trips;
  if (partner < team.rank()) {
    while (receive() != 0) send(1);
    return trips;
  }
  // The traffic has built up by the start, and goes on past the end.
  const double start = now_seconds() + 0.1 * seconds;
  for (double before = now_seconds(); trips.empty() || before < start + 0.85 * seconds;) {
    send(1);
    receive();
    const double after = now_seconds();
    if (before >= start) trips.push_back(static_cast<float>(0.5e6 * (after - before)));
    before = after;
  }
  send(0);
  return trips;
}

}  // namespace

void perform(const experiment::Load& load, double seconds, const Teammates& team,
             Reading& reading) {
  const int timers = std::max(2, team.size() / 10 * 2);
  const int stride = team.size() / timers;
  const int timers_up_to_here = std::min(team.rank() / stride + 1, timers);
  const bool times = team.rank() == (timers_up_to_here - 1) * stride;
  const int cells = (team.size() - timers + kLargestCell - 1) / kLargestCell;
  MPI_Comm cell = MPI_COMM_NULL;
  require(MPI_Comm_split(team.communicator(),
                         times ? MPI_UNDEFINED : (team.rank() - timers_up_to_here) % cells, 0,
                         &cell));
  if (!times) {
    make_traffic(load, seconds, team, Teammates(cell));
    MPI_Comm_free(&cell);
    return;
  }
  team.largest(0);
  const PreemptionWatch watch;
  std::vector<float> trips =
      time_trips(seconds, team, (team.rank() + timers / 2 * stride) % (timers * stride));
  reading.pings_preempted_percent = watch.queued_percent();
  if (trips.empty()) return;
  const auto percentile = trips.begin() + (trips.size() - 1) * 99 / 100;
  std::nth_element(trips.begin(), percentile, trips.end());
  reading.latency_us = *percentile;
}

}  // namespace fabric_diag

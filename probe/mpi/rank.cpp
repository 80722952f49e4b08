// The MPI program. It decides nothing: it plays the matches that the controller orders, and
// replies. It uses no collective unless that is the experiment.

#include <sys/prctl.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "calls.hpp"
#include "control.hpp"
#include "greeting.hpp"
#include "own_gpu.hpp"
#include "perform.hpp"
#include "resends.hpp"
#include "teammates.hpp"

namespace fabric_diag {
namespace {

// How late the kernel may end a sleep.
constexpr unsigned long kLazySlackNanoseconds = 2'000'000;
constexpr unsigned long kTightSlackNanoseconds = 1'000;

void shake_hands(const Link& link, Reply& reply) {
  // That takes a while on a healthy fabric too, but less than TCP waits to send a packet again.
  constexpr double kLongestSetupSeconds = 0.15;
  MPI_Request hello = MPI_REQUEST_NULL;
  {
    // Over libfabric, Open MPI's MPI_Isend does not return until it has reached the peer.
    const LastWords words(protocol_line(verb::kReply, Reply{reply.sequence, true, reply.readings}),
                          1.5 * link.patience_seconds());
    hello = link.start_hello();
  }
  link.await_hello(hello);
  if (link.attention().waits().seconds < kLongestSetupSeconds) link.attention().forget_waits();
}

// Returns when the ranks met, or 0.
double play(const Order& order, const Link& link, bool sends, Reply& reply) {
  double met_at = 0;
  Reading& reading = reply.readings.back();
  reading.progress = Progress::NoContact;
  try {
    shake_hands(link, reply);
    met_at = now_seconds();
    std::visit(
        [&](const auto& one) {
          if constexpr (!std::is_same_v<decltype(one), const experiment::Together&>)
            perform(one, link, sends, reading);
        },
        order.experiment);
    reading.progress = Progress::Complete;
  } catch (const Parted&) {
    reading.progress = Progress::Missed;
  } catch (const NoAnswer&) {
    // The reading says how far it got.
  }
  link.attention().look();
  reading.waits = link.attention().waits();
  reading.resends = take_tcp_resends();
  return met_at;
}

// `world_ranks` is empty unless the ranks have been renumbered.
Reply carry_out(const Order& order, int rank, const std::vector<int>& world_ranks) {
  if (const auto* together = std::get_if<experiment::Together>(&order.experiment))
    return {order.sequence, false, take_part(*together, rank)};
  const double start = now_seconds();
  Reply reply{order.sequence, false, {}};
  // A rank that meets a late peer puts its timetable back, so that the waves stay apart.
  double origin = start;
  for (const Match& match : order.schedule.matches_of(rank)) {
    if (match.turn > 0 && now_seconds() - start > order.last_start_seconds) break;
    std::this_thread::sleep_for(
        std::chrono::duration<double>(origin + order.start_of(match) - now_seconds()));
    reply.readings.emplace_back().started_ms = static_cast<int>(1e3 * (now_seconds() - start));
    const int peer = match.sender == rank ? match.receiver : match.sender;
    const Link link(world_ranks.empty() ? peer : world_ranks.at(peer), order, match);
    origin =
        std::max(origin, play(order, link, match.sender == rank, reply) - order.start_of(match));
  }
  return reply;
}

int run_rank(int argc, char** argv) {
  // What the libraries print must reach the agent even if the rank then hangs.
  // A new buffer, as UCX may have begun to fill the old one while it was loaded.
  static std::array<char, BUFSIZ> line_buffer;
  std::fflush(stdout);
  std::setvbuf(stdout, line_buffer.data(), _IOLBF, line_buffer.size());
  send_stack_on_request();
  open_own_gpu();
  tell_controller(verb::kStarting);
  // MPI_Init waits in naps of 0.1 ms, and ranks that share CPUs would starve those still at work.
  ::prctl(PR_SET_TIMERSLACK, kLazySlackNanoseconds);
  if (std::getenv(kThreadsVariable) != nullptr) {
    int granted = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &granted);
  } else {
    MPI_Init(&argc, &argv);
  }
  ::prctl(PR_SET_TIMERSLACK, kTightSlackNanoseconds);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  greet_controller();

  std::vector<int> world_ranks;
  while (const auto line = next_instruction()) {
    if (*line == verb::kFinish) {
      ::prctl(PR_SET_TIMERSLACK, kLazySlackNanoseconds);
      MPI_Finalize();
      close_own_gpu();
      return 0;
    }
    if (line->rfind(verb::kTry, 0) == 0) {
      try_calls(line->substr(line->find(' ') + 1));
      continue;
    }
    if (line->rfind(verb::kRenumber, 0) == 0) {
      world_ranks = protocol_message<std::vector<int>>(*line);
      rank = std::find(world_ranks.begin(), world_ranks.end(), rank) - world_ranks.begin();
      continue;
    }
    tell_controller(
        protocol_line(verb::kReply, carry_out(protocol_message<Order>(*line), rank, world_ranks)));
  }
  std::_Exit(1);  // MPI_Finalize would wait for ranks that may be gone
}

}  // namespace
}  // namespace fabric_diag

// Prebuilt, this is a module that the loader joins to the user's own MPI library.
#ifdef FABRIC_DIAG_MODULE
extern "C" int fabric_diag_mpi_main(int argc, char** argv) {
#else
int main(int argc, char** argv) {
#endif
  return fabric_diag::run_rank(argc, argv);
}

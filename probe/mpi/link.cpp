#include "link.hpp"

#include <sched.h>

#include <algorithm>
#include <array>

#include "preemption.hpp"

#include "control.hpp"

namespace fabric_diag {
namespace {

void require_success(int result) {
  if (result != MPI_SUCCESS) throw NoAnswer{};
}

bool is_complete(MPI_Request& request) {
  int done = 0;
  require_success(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  return done != 0;
}

}  // namespace

void keep_library_going() {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

Link::Link(int peer, const Order& order, const Match& match)
    : peer_(peer),
      serial_(order.sequence + match.turn),
      has_next_turn_(order.schedule.turns() > 1),
      patience_seconds_(order.patience_seconds),
      end_(now_seconds() + order.longest_match_seconds()) {}

// The standard promises tags up to 32767. Each turn has its own, so late messages match nothing.
int Link::tag(Purpose purpose) const {
  constexpr int kTagsPerTurn = static_cast<int>(Purpose::Count);
  return serial_ % (32767 / kTagsPerTurn) * kTagsPerTurn + static_cast<int>(purpose);
}

void Link::keep_patience(double start, double begun, double now) const {
  constexpr double kUsualWaitSeconds = 0.005;
  const double waited = now - start;
  if (has_next_turn_ && waited > kUsualWaitSeconds) {
    int has_left = 0;
    MPI_Iprobe(peer_, tag(Purpose::Goodbye), MPI_COMM_WORLD, &has_left, MPI_STATUS_IGNORE);
    if (has_left != 0) throw Parted{};
  }
  const bool leaves = has_next_turn_ && !has_met_ && waited > kLateRankSeconds;
  if (!leaves && waited <= patience_seconds_ && now <= end_) return;
  attention_.end_wait(begun);
  if (!leaves) throw NoAnswer{};
  MPI_Request goodbye = start_send(Purpose::Goodbye, lasting_word(), sizeof(std::int32_t));
  MPI_Request_free(&goodbye);
  throw Parted{};
}

MPI_Request Link::start_hello() const {
  return start_send(Purpose::Hello, lasting_word(), sizeof(std::int32_t));
}

void Link::await_hello(MPI_Request& own) const {
  MPI_Request theirs = start_receive(Purpose::Hello, lasting_word(), sizeof(std::int32_t));
  wait(theirs);
  has_met_ = true;
  wait(own);
}

MPI_Request Link::start_send(Purpose purpose, const void* data, std::size_t bytes) const {
  MPI_Request request = MPI_REQUEST_NULL;
  require_success(MPI_Isend(data, static_cast<int>(bytes), MPI_BYTE, peer_, tag(purpose),
                            MPI_COMM_WORLD, &request));
  return request;
}

MPI_Request Link::start_receive(Purpose purpose, void* data, std::size_t bytes) const {
  MPI_Request request = MPI_REQUEST_NULL;
  require_success(MPI_Irecv(data, static_cast<int>(bytes), MPI_BYTE, peer_, tag(purpose),
                            MPI_COMM_WORLD, &request));
  return request;
}

void Link::send_word(Purpose purpose, std::int32_t word) const {
  require_success(MPI_Send(&word, sizeof word, MPI_BYTE, peer_, tag(purpose), MPI_COMM_WORLD));
}

void Link::wait_closely(MPI_Request& request) const {
  // Reading the clock costs a tenth of a shared-memory message, so it is read seldom.
  constexpr unsigned kTestsPerLook = 64;
  double start = 0;
  double begun = 0;
  for (unsigned tests = 1; !is_complete(request); ++tests) {
    if (tests % kTestsPerLook != 0) continue;
    const double now = attention_.look();
    if (start == 0) {
      start = now;
      begun = attention_.present_seconds();
    }
    keep_patience(start, begun, now);
    sched_yield();
  }
  if (start > 0) attention_.end_wait(begun);
}

double Link::wait(MPI_Request& request, double nap_seconds) const {
  constexpr double kSpinSeconds = 150e-6;
  constexpr double kIdleTestSeconds = 20e-6;  // a longer MPI_Test was copying data
  const double start = attention_.look();
  const double begun = attention_.present_seconds();
  double incomplete_at = 0;
  for (double before = start; !is_complete(request); before = attention_.look()) {
    incomplete_at = before;
    const double after = attention_.look();
    keep_patience(start, begun, before);
    const double waited = after - start;
    if (nap_seconds > 0 || (waited > kSpinSeconds && after - before < kIdleTestSeconds)) {
      PreemptionWatch::nap(std::max(nap_seconds, std::clamp(waited / 8, 100e-6, 500e-6)));
    }
  }
  attention_.end_wait(begun);
  return incomplete_at;
}

std::int32_t* lasting_word() {
  // A word comes round again only after thousands of exchanges.
  static std::array<std::int32_t, 1 << 14> words;
  static std::size_t next = 0;
  return &words[next++ % words.size()];
}

}  // namespace fabric_diag

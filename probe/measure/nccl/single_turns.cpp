#include "measure/nccl/single_turns.hpp"

#include <algorithm>

namespace fabric_diag {
namespace {

// The first connection also loads the library's kernels into the GPU.
constexpr double kConnectPatienceSeconds = 6;
// A rank that has given up is caught, and only a new step can go on.
constexpr double kLeastNcclPatienceSeconds = 2;

Schedule turn_of(Schedule schedule, int turn) {
  if (!schedule.rounds.empty()) schedule.rounds = {schedule.rounds[turn]};
  std::vector<Match> own;
  for (const Match& match : schedule.listed) {
    if (match.turn == turn) own.push_back({match.sender, match.receiver});
  }
  schedule.listed = std::move(own);
  return schedule;
}

}  // namespace

SingleTurns::Replies SingleTurns::play_turn(const Order& turn, Deadline deadline) {
  const std::vector<Match> matches = turn.schedule.matches();
  bool has_strangers = false;
  for (const Match& match : matches) {
    has_strangers |= connected_.insert(std::minmax(match.sender, match.receiver)).second;
  }
  if (has_strangers) {
    Replies replies =
        ranks_.exchange({experiment::Transfer(), kConnectPatienceSeconds, turn.schedule}, deadline);
    if (!ranks_.usable() || deadline.passed()) {
      // Those that did connect have measured nothing.
      for (std::optional<Reply>& reply : replies) {
        if (reply && !reply->trapped) reply->readings.clear();
      }
      return replies;
    }
  }
  return ranks_.exchange(turn, deadline);
}

SingleTurns::Replies SingleTurns::exchange(Order order, Deadline deadline) {
  const double start = monotonic_seconds();
  const Schedule whole = order.schedule;
  order.patience_seconds = std::max(order.patience_seconds, kLeastNcclPatienceSeconds);
  order.last_start_seconds = 0;
  Replies all;
  for (int turn = 0; turn == 0 || (turn < whole.turns() && usable() && !deadline.passed());
       ++turn) {
    order.schedule = turn_of(whole, turn);
    const int offset_ms = static_cast<int>(1e3 * (monotonic_seconds() - start));
    const Replies replies = play_turn(order, deadline);
    all.resize(replies.size());
    for (const Match& match : order.schedule.matches()) {
      for (const int rank : {match.sender, match.receiver}) {
        const std::optional<Reply>& reply = replies[rank];
        Reading reading;
        reading.progress = Progress::Missed;
        if (reply && !reply->readings.empty()) reading = reply->readings.front();
        reading.started_ms += offset_ms;
        std::optional<Reply>& merged = all[rank];
        if (!merged) merged.emplace();
        merged->readings.push_back(reading);
      }
    }
  }
  return all;
}

}  // namespace fabric_diag

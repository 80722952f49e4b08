#include "measure/core/controller.hpp"

namespace fabric_diag {

PairStatus Sample::status() const {
  if (is_complete()) return PairStatus::Ok;
  return progress() == Progress::SmallMessages ? PairStatus::Stalled : PairStatus::Unreachable;
}

double Sample::pings_preempted() const {
  return 0.01 * (sender.pings_preempted_percent + receiver.pings_preempted_percent);
}

double Sample::stream_preempted() const {
  return 0.01 * (sender.stream_preempted_percent + receiver.stream_preempted_percent);
}

Controller::Controller(Ranks& ranks, std::vector<Endpoint> placement)
    : ranks_(&ranks),
      placement_(std::move(placement)),
      spans_nodes_(std::any_of(placement_.begin(), placement_.end(), [&](const Endpoint& end) {
        return end.host != placement_.front().host;
      })) {}

Samples Controller::run(const Order& order, Deadline deadline) {
  const std::vector<Match> matches = order.schedule.matches();
  if (matches.empty()) return {};
  const double ordered = monotonic_seconds();
  const std::vector<std::optional<Reply>> replies = ranks_->exchange(order, deadline);
  std::vector<std::size_t> read(replies.size());
  // True if the rank was trapped in this match.
  const auto take_reading = [&](int rank, Reading& reading) {
    const std::optional<Reply>& reply = replies[rank];
    reading.progress = Progress::Missed;
    if (!reply || read[rank] == reply->readings.size()) return false;
    reading = reply->readings[read[rank]++];
    return reply->trapped && read[rank] == reply->readings.size();
  };

  Samples samples;
  samples.reserve(matches.size());
  for (const Match& match : matches) {
    Sample& sample = samples.emplace_back();
    sample.match = match;
    const bool sender_trapped = take_reading(match.sender, sample.sender);
    const bool receiver_trapped = take_reading(match.receiver, sample.receiver);
    // It has tried for long enough, however soon its peer went on.
    if ((sender_trapped && replies[match.receiver]) || (receiver_trapped && replies[match.sender]))
      sample.sender.progress = sample.receiver.progress = Progress::NoContact;
    sample.started_seconds =
        ordered + 1e-3 * std::max(sample.sender.started_ms, sample.receiver.started_ms);
    count_payload(match.sender, match.receiver, sample.receiver);
    count_payload(match.receiver, match.sender, sample.sender);
  }
  return samples;
}

void Controller::count_payload(int from, int to, const Reading& reading) {
  if (spans_nodes_ && placement_[from].host == placement_[to].host) return;
  const auto bytes = static_cast<std::uint64_t>(reading.received_bytes());
  payloads_[placement_[from].host].sent += bytes;
  payloads_[placement_[to].host].received += bytes;
}

}  // namespace fabric_diag

// A link with a queue sends as fast as it can, so a healthy one has a queue for no more of the time
// than its rate is of the best that it has ever sent. A node that only has more to send than the
// others never breaks that bound.
#include "diagnose/watch/queues.hpp"

#include <algorithm>
#include <cmath>

namespace fabric_diag {
namespace {

// A week on thousands of nodes has 10^9 samples, in none of which chance may do this.
constexpr double kCertainWeight = 25;
constexpr double kMostWeight = 2 * kCertainWeight;
constexpr int kLeastQueuedSamples = 3;
constexpr double kSlowLinksFilledShare = 0.75;
constexpr double kLeastHealthyShare = 0.1;
constexpr float kSlowShareOfBest = 0.8F;
constexpr float kLikeRateShare = 0.8F;

// How often the queues of the others that send about as much are filled; 1 if there are none.
double filled_share_of_peers(const SampleRound& round, std::size_t node) {
  constexpr int kEnoughPeers = 16;
  const float sent = round.nodes[node]->links.queue.sent;
  double filled = 0;
  int peers = 0;
  for (std::size_t step = 1; step < round.nodes.size() && peers < kEnoughPeers; ++step) {
    const auto& peer = round.nodes[(node + step) % round.nodes.size()];
    if (!peer || peer->links.queue.looks == 0 || peer->links.queue.sent < kLikeRateShare * sent)
      continue;
    filled += peer->links.queue.filled;
    ++peers;
  }
  return peers == 0 ? 1 : filled / peers / kLikeRateShare + kLeastHealthyShare;
}

}  // namespace

bool QueueFinder::Doubt::add(const SendQueue& queue, double healthy, const SampleRound& round) {
  healthy = std::max(healthy, kLeastHealthyShare);
  const double slow = std::max(kSlowLinksFilledShare, (1 + healthy) / 2);
  if (healthy >= kSlowShareOfBest || queue.filled <= healthy) weight /= 4;
  if (healthy < kSlowShareOfBest) {
    weight += queue.looks * (queue.filled * std::log(slow / healthy) +
                             (1 - queue.filled) * std::log((1 - slow) / (1 - healthy)));
  }
  if (weight < 1) {
    *this = {};
    return false;
  }
  weight = std::min(weight, kMostWeight);
  if (samples++ == 0) began = round.began;
  filled += queue.filled;
  sent += queue.sent;
  return weight >= kCertainWeight && samples >= kLeastQueuedSamples;
}

void QueueFinder::take(const SampleRound& round, const JobTraffic& traffic, const WatchTerms& terms,
                       EpisodeLog& log) {
  std::vector<Episode> found;
  for (std::size_t node = 0; node < senders_.size(); ++node) {
    if (!round.nodes[node]) continue;
    Sender& sender = senders_[node];
    const LinkSample& links = round.nodes[node]->links;
    const SendQueue& queue = links.queue;
    sender.best_rate = std::max({sender.best_rate, std::min(queue.sent, links.tcp_sent),
                                 terms.is_brief() ? queue.usual_sent : 0});
    // Traffic to elsewhere may be paced on purpose.
    const bool is_jobs = queue.filled > 0 && 2 * links.tcp_sent >= queue.sent &&
                         traffic.node_at(queue.busiest_peer).value_or(node) != node;
    if (!is_jobs || sender.best_rate == 0) {
      sender.against_past = sender.against_peers = {};
      continue;
    }
    const double by_past = queue.sent / sender.best_rate;
    const double by_peers = filled_share_of_peers(round, node);
    // A shaper lets short bursts through, so peers without a queue prove nothing by themselves.
    const bool has_slowed =
        sender.against_past.add(
            queue, by_past < kSlowShareOfBest ? std::min(by_past / kSlowShareOfBest, by_peers) : 1,
            round) &&
        sender.against_past.sent < kSlowShareOfBest * sender.best_rate * sender.against_past.filled;
    const bool queues_alone = sender.against_peers.add(queue, by_peers, round);
    if (!has_slowed && (!queues_alone || sender.against_peers.samples <
                                             terms.samples_needed(2 * kLeastQueuedSamples)))
      continue;
    const Doubt& doubt = has_slowed ? sender.against_past : sender.against_peers;
    Episode& episode =
        found.emplace_back(Episode{has_slowed ? EpisodeKind::Queueing : EpisodeKind::Bottleneck,
                                   {terms.nodes[node]},
                                   doubt.began});
    episode.change.device = queue.device;
    const auto samples = static_cast<float>(doubt.samples);
    episode.flow = {doubt.filled / samples, doubt.sent / samples, sender.best_rate};
    traffic.add_rates(episode.flow);
  }
  // A congested switch pauses all that send into it.
  const auto doubted = std::count_if(senders_.begin(), senders_.end(), [](const Sender& one) {
    return one.against_past.weight > kCertainWeight / 4;
  });
  if (2 * static_cast<std::size_t>(doubted) > senders_.size()) return;
  for (Episode& episode : found) log.note(std::move(episode), round);
}

}  // namespace fabric_diag

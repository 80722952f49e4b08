#include "diagnose/watch/losses.hpp"

#include <algorithm>
#include <set>

namespace fabric_diag {
namespace {

constexpr std::size_t kRememberedRounds = 8;
// Two peers take a while to show that a pair's trouble is really one end's.
constexpr int kLossyRoundsForNode = 3;
constexpr int kLossyRoundsForPair = 7;
constexpr double kLeastShareOfLosses = 0.8;
constexpr double kLeastResentShare = 0.008;
constexpr std::uint64_t kLeastLostPackets = 10;
// Each stops a connection for 0.2 s or more.
constexpr double kLeastTimeoutsPerSecond = 0.3;

bool gathers(std::size_t root, const std::set<std::size_t>& senders, const SampleRound& round) {
  const auto received = [&](std::size_t node) {
    return round.nodes[node] ? round.nodes[node]->links.tcp_received : 0;
  };
  double by_senders = 0;
  for (const std::size_t node : senders) by_senders += received(node);
  return received(root) > 1.5 * by_senders / static_cast<double>(senders.size());
}

}  // namespace

void LossFinder::remember(const SampleRound& round, const JobTraffic& traffic) {
  if (losses_.size() == kRememberedRounds) losses_.pop_front();
  LossyRound& lossy = losses_.emplace_back(LossyRound{round.began, {}, {}});
  for (std::size_t node = 0; node < round.nodes.size(); ++node) {
    if (!round.nodes[node]) continue;
    const LinkSample& links = round.nodes[node]->links;
    for (const PeerLoss& loss : links.losses) {
      const std::size_t peer = traffic.node_at(loss.address).value_or(node);
      if (peer == node) continue;
      lossy.pairs.push_back({node, peer, loss});
      lossy.timeouts[node] = links.timeouts;
    }
  }
}

std::optional<Episode> LossFinder::losses_of(const std::vector<std::size_t>& ends,
                                             const SampleRound& round,
                                             const WatchTerms& terms) const {
  const auto is_end = [&](std::size_t node) { return std::count(ends.begin(), ends.end(), node); };
  Episode episode{EpisodeKind::Losses, {}, round.ended};
  FlowFacts& facts = episode.flow;
  std::set<std::size_t> peers;
  double theirs = 0;
  double inbound = 0;
  double all = 0;
  double timeouts = 0;
  int rounds = 0;
  int unanswered_rounds = 0;
  for (const LossyRound& lossy : losses_) {
    std::set<std::size_t> senders;
    bool is_unanswered = false;
    for (const auto& [from, to, loss] : lossy.pairs) {
      const double weight = std::max(loss.resent, 1U);
      all += weight;
      if (static_cast<std::size_t>(is_end(from) + is_end(to)) < ends.size()) continue;
      theirs += weight;
      inbound += is_end(from) == 0 ? weight : 0;
      facts.resent += loss.resent;
      facts.sent += loss.sent;
      is_unanswered = is_unanswered || loss.is_unanswered;
      senders.insert(from);
      peers.insert(is_end(from) != 0 ? to : from);
    }
    if (senders.empty()) continue;
    for (const std::size_t sender : senders) timeouts += lossy.timeouts.at(sender);
    episode.began = std::min(episode.began, lossy.began);
    ++rounds;
    unanswered_rounds += is_unanswered ? 1 : 0;
    facts.is_unanswered = is_unanswered;
  }
  const bool is_node = ends.size() == 1;
  const int needed = terms.samples_needed(is_node ? kLossyRoundsForNode : kLossyRoundsForPair);
  if (rounds < (terms.is_brief() ? needed / 2 : needed) || theirs < kLeastShareOfLosses * all ||
      (is_node && peers.size() < 2))
    return std::nullopt;
  const bool does_harm =
      unanswered_rounds >= 2 ||
      (timeouts >= 3 && timeouts >= kLeastTimeoutsPerSecond * (round.ended - episode.began)) ||
      (facts.resent >= kLeastLostPackets &&
       static_cast<double>(facts.resent) >= kLeastResentShare * static_cast<double>(facts.sent));
  // A switch drops what a full link cannot take.
  const auto is_full = [&](std::size_t node) {
    const auto& sample = round.nodes[node];
    return sample && sample->links.queue.nominal > 0 &&
           4 * sample->links.tcp_received >= sample->links.queue.nominal;
  };
  if (!does_harm || std::any_of(ends.begin(), ends.end(), is_full)) return std::nullopt;
  // It does so in bursts too, which no mean rate shows, when many send to one.
  if (inbound >= kLeastShareOfLosses * theirs && gathers(ends.front(), peers, round))
    return std::nullopt;
  for (const std::size_t node : ends) episode.nodes.push_back(terms.nodes[node]);
  facts.peers = peers.size();
  return episode;
}

void LossFinder::take(const SampleRound& round, const JobTraffic& traffic, const WatchTerms& terms,
                      EpisodeLog& log) {
  remember(round, traffic);
  const std::vector<LossyPair>& latest = losses_.back().pairs;
  if (latest.empty()) return;
  // A common end is an end of the worst pair too.
  const LossyPair& worst = *std::max_element(
      latest.begin(), latest.end(),
      [](const LossyPair& a, const LossyPair& b) { return a.loss.resent < b.loss.resent; });
  const auto first = losses_of({worst.from}, round, terms);
  const auto second = losses_of({worst.to}, round, terms);
  auto episode = first ? first : second;
  if (first && second && first->flow.peers <= second->flow.peers) {
    episode = first->flow.peers < second->flow.peers ? second : std::nullopt;
  }
  if (!episode)
    episode =
        losses_of({std::min(worst.from, worst.to), std::max(worst.from, worst.to)}, round, terms);
  if (!episode) return;
  traffic.add_rates(episode->flow);
  log.note(std::move(*episode), round);
}

}  // namespace fabric_diag

#include "diagnose/watch/flow_trouble.hpp"

#include <algorithm>
#include <set>

namespace fabric_diag {
namespace {

constexpr int kSamplesForQueue = 4;
constexpr float kLeastFilledShare = 0.35F;
constexpr float kSlowShareOfBest = 0.5F;

constexpr std::size_t kRememberedRounds = 8;
// Two peers take a while to show that a pair's trouble is really one end's.
constexpr int kLossyRoundsForNode = 3;
constexpr int kLossyRoundsForPair = 7;
constexpr double kLeastShareOfLosses = 0.8;
constexpr double kLeastResentShare = 0.008;
constexpr std::uint64_t kLeastLostPackets = 10;
// Each stops a connection for 0.2 s or more.
constexpr double kLeastTimeoutsPerSecond = 0.3;

}  // namespace

void FlowTroubleFinder::introduce(std::size_t node, const std::vector<std::string>& addresses) {
  for (const std::string& address : addresses) {
    const auto [entry, is_new] = nodes_by_address_.try_emplace(address, node);
    if (!is_new && entry->second != node) entry->second.reset();
  }
}

std::optional<std::size_t> FlowTroubleFinder::node_at(const std::string& address) const {
  const auto found = nodes_by_address_.find(address);
  return found == nodes_by_address_.end() ? std::nullopt : found->second;
}

// A link with a queue sends as fast as it can. If that is far less than it has sent before, it has
// slowed. A node that only has more to send than the others never meets that test.
void FlowTroubleFinder::find_queues(const SampleRound& round, const WatchTerms& terms,
                                    EpisodeLog& log) {
  std::vector<Episode> found;
  for (std::size_t node = 0; node < senders_.size(); ++node) {
    if (!round.nodes[node]) continue;
    Sender& sender = senders_[node];
    const LinkSample& links = round.nodes[node]->links;
    const SendQueue& queue = links.queue;
    // Traffic to elsewhere may be paced on purpose.
    const bool is_jobs = queue.filled >= kLeastFilledShare && 2 * links.tcp_sent >= queue.sent &&
                         node_at(queue.busiest_peer).value_or(node) != node;
    const bool is_slow = is_jobs && queue.sent < kSlowShareOfBest * sender.best_rate * queue.filled;
    sender.best_rate = std::max({sender.best_rate, std::min(queue.sent, links.tcp_sent),
                                 terms.all_samples > 0 ? queue.usual_sent : 0});
    sender.slow.note(is_slow, round);
    if (sender.slow.hits() == 0) sender.filled = sender.sent = 0;
    if (!is_slow) continue;
    sender.filled += queue.filled;
    sender.sent += queue.sent;
    if (sender.slow.hits() < (terms.all_samples > 0 ? terms.all_samples / 2 : kSamplesForQueue))
      continue;
    const auto hits = static_cast<float>(sender.slow.hits());
    Episode& episode = found.emplace_back(
        Episode{EpisodeKind::Queueing, {terms.nodes[node]}, sender.slow.began()});
    episode.change.device = queue.device;
    episode.flow = {sender.filled / hits, sender.sent / hits, sender.best_rate, job_rate_,
                    best_job_rate_};
  }
  // A congested switch pauses all that send into it.
  const auto slow = std::count_if(senders_.begin(), senders_.end(),
                                  [](const Sender& one) { return one.slow.hits() > 1; });
  if (2 * static_cast<std::size_t>(slow) > senders_.size()) return;
  for (Episode& episode : found) log.note(std::move(episode), round);
}

void FlowTroubleFinder::remember_losses(const SampleRound& round) {
  if (losses_.size() == kRememberedRounds) losses_.pop_front();
  LossyRound& lossy = losses_.emplace_back(LossyRound{round.began, {}, {}});
  for (std::size_t node = 0; node < round.nodes.size(); ++node) {
    if (!round.nodes[node]) continue;
    const LinkSample& links = round.nodes[node]->links;
    for (const PeerLoss& loss : links.losses) {
      const std::size_t peer = node_at(loss.address).value_or(node);
      if (peer == node) continue;
      lossy.pairs.push_back({node, peer, loss});
      lossy.timeouts[node] = links.timeouts;
    }
  }
}

std::optional<Episode> FlowTroubleFinder::losses_of(const std::vector<std::size_t>& ends,
                                                    const SampleRound& round,
                                                    const WatchTerms& terms) const {
  const auto is_end = [&](std::size_t node) { return std::count(ends.begin(), ends.end(), node); };
  Episode episode{EpisodeKind::Losses, {}, round.ended};
  FlowFacts& facts = episode.flow;
  std::set<std::size_t> peers;
  double theirs = 0;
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
  if (rounds < (terms.all_samples > 0 ? needed / 2 : needed) ||
      theirs < kLeastShareOfLosses * all || (is_node && peers.size() < 2))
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
  for (const std::size_t node : ends) episode.nodes.push_back(terms.nodes[node]);
  facts.peers = peers.size();
  facts.job_rate = job_rate_;
  facts.best_job_rate = best_job_rate_;
  return episode;
}

void FlowTroubleFinder::find_losses(const SampleRound& round, const WatchTerms& terms,
                                    EpisodeLog& log) {
  remember_losses(round);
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
  if (episode) log.note(std::move(*episode), round);
}

void FlowTroubleFinder::take(const SampleRound& round, const WatchTerms& terms, EpisodeLog& log) {
  job_rate_ = 0;
  float usual_rate = 0;
  for (const auto& node : round.nodes) {
    job_rate_ += node ? node->links.tcp_sent : 0;
    usual_rate += node ? node->links.queue.usual_sent : 0;
  }
  best_job_rate_ = std::max({best_job_rate_, job_rate_, terms.all_samples > 0 ? usual_rate : 0});
  find_queues(round, terms, log);
  find_losses(round, terms, log);
}

}  // namespace fabric_diag

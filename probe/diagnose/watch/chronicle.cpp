#include "diagnose/watch/chronicle.hpp"

#include <algorithm>

namespace fabric_diag {
namespace {

constexpr double kStillSamplesToMention = 3;

template <class Predicate>
std::size_t count_samples(const SampleRound& round, Predicate holds) {
  return static_cast<std::size_t>(
      std::count_if(round.nodes.begin(), round.nodes.end(),
                    [&](const auto& node) { return node && holds(*node); }));
}

bool polls_for_others(const NodeSample& node) {
  // One that sleeps is on a CPU for moments, which look like anything.
  constexpr float kLeastAwakeShare = 0.05F;
  return node.busiest.polling > node.busiest.working && node.typical.polling > 0 &&
         node.typical.on_cpu() + node.typical.delayed >= kLeastAwakeShare;
}

// File systems and monitors use the ports too, so among many nodes some are always moving. Ranks
// that do nothing but talk move far more, on many nodes.
bool has_progressed(const SampleRound& round) {
  constexpr float kLeastTellingRdmaRate = 256 << 10;
  const std::size_t talking = count_samples(
      round, [](const NodeSample& node) { return node.links.rdma >= kLeastTellingRdmaRate; });
  const std::size_t with_ranks =
      count_samples(round, [](const NodeSample& node) { return node.ranks > 0; });
  return 4 * talking >= with_ranks ||
         count_samples(round, [](const NodeSample& node) { return node.progressed; }) > 0;
}

}  // namespace

Chronicle::Chronicle(WatchTerms terms, std::int64_t began)
    : terms_(std::move(terms)),
      began_(began),
      nodes_(terms_.nodes.size()),
      charts_(terms_.nodes.size(), terms_.interval_seconds),
      queues_(terms_.nodes.size()),
      stragglers_(terms_.nodes.size()) {}

void Chronicle::take(const SampleRound& round, const std::map<std::size_t, double>& silent) {
  // If most are, it is this machine that is cut off.
  if (2 * silent.size() <= round.nodes.size()) {
    for (const auto& [node, since] : silent)
      log_.note({EpisodeKind::Silence, {terms_.nodes[node]}, since}, round);
  }
  // An inspection has its own rules for these, which also know the snapshots.
  if (!terms_.is_brief()) devices_.take(round, terms_, log_);
  traffic_.take(round, terms_);
  queues_.take(round, traffic_, terms_, log_);
  losses_.take(round, traffic_, terms_, log_);
  log_.end_round(round);
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    if (!round.nodes[node]) continue;
    ++nodes_[node].samples;
    nodes_[node].had_ranks = nodes_[node].had_ranks || round.nodes[node]->ranks > 0;
  }
  // Slurm stops every rank of a job that it suspends.
  const auto has_ranks_at_large = [](const NodeSample& node) {
    return node.ranks > 0 &&
           (node.typical.rest != Rest::Stopped || node.busiest.rest != Rest::Stopped);
  };
  if (count_samples(round, has_ranks_at_large) == 0) {
    if (rounds_ == 0) last_progress_ = round.ended;
    return;
  }
  ++rounds_;
  if (count_samples(round, [](const NodeSample& node) { return node.links.is_guessed; }) > 0)
    note_hidden_traffic();
  blind_rounds_ +=
      count_samples(round, [](const NodeSample& node) { return node.is_blind; }) > 0 ? 1 : 0;
  stragglers_.take(round, terms_, log_);
  charts_.take(round);
  if (has_progressed(round)) {
    last_progress_ = round.ended;
    still_seconds_ = 0;
    is_stuck_ = false;
    for (Node& node : nodes_) node.polling_rounds = 0;
  } else {
    for (std::size_t node = 0; node < nodes_.size(); ++node)
      nodes_[node].polling_rounds +=
          round.nodes[node] && polls_for_others(*round.nodes[node]) ? 1 : 0;
    still_seconds_ += std::min(round.ended - round.began, 2 * terms_.interval_seconds);
  }
  last_ = round;
  if (is_stuck_) log_.note({EpisodeKind::Standstill, {}, last_progress_}, round);
}

std::vector<std::string> Chronicle::nodes_without_ranks() const {
  constexpr std::uint64_t kSamplesToFindRanks = 3;
  std::vector<std::string> names;
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    if (!nodes_[node].had_ranks && nodes_[node].samples >= kSamplesToFindRanks)
      names.push_back(terms_.nodes[node]);
  }
  return names;
}

void Chronicle::confirm_standstill(const std::set<std::size_t>& with_failed_ranks) {
  is_stuck_ = true;
  Episode episode{EpisodeKind::Standstill, {}, last_progress_};
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    const bool is_empty = !last_.nodes[node] || last_.nodes[node]->ranks == 0;
    if (with_failed_ranks.count(node) != 0 || (nodes_[node].had_ranks && is_empty))
      episode.nodes.push_back(terms_.nodes[node]);
  }
  log_.begin_standstill(std::move(episode), last_);
}

void Chronicle::end(Ending ending) {
  ending_ = std::move(ending);
  if (ending_.outcome == StepOutcome::Completed) return;
  double since = last_.ended;
  std::vector<std::size_t> awaited = stragglers_.awaited(since);
  // Not by the last round alone, in which the ranks may have been on their way out.
  std::uint64_t most_polling = 0;
  for (const Node& node : nodes_) most_polling = std::max(most_polling, node.polling_rounds);
  if (still_seconds_ >= kStillSamplesToMention * terms_.interval_seconds && most_polling > 1) {
    since = last_progress_;
    awaited.clear();
    for (std::size_t node = 0; node < last_.nodes.size(); ++node) {
      if (4 * nodes_[node].polling_rounds <= most_polling) awaited.push_back(node);
    }
    if (2 * awaited.size() > last_.nodes.size()) awaited.clear();
  }
  ending_.still_seconds = last_.ended - since;
  for (const std::size_t node : awaited) ending_.nodes.push_back(terms_.nodes[node]);
}

Timeline Chronicle::timeline() const {
  Timeline timeline;
  timeline.began = began_;
  timeline.seconds = last_.ended;
  timeline.interval_seconds = terms_.interval_seconds;
  timeline.nodes = terms_.nodes;
  timeline.is_blind = hides_traffic_ || 2 * blind_rounds_ > rounds_;
  timeline.whole = charts_.whole();
  timeline.recent = charts_.recent();
  timeline.episodes = log_.episodes();
  timeline.episodes_left_out = log_.left_out();
  timeline.ending = ending_;
  return timeline;
}

}  // namespace fabric_diag

#include "diagnose/watch/stragglers.hpp"

#include <algorithm>

#include "diagnose/watch/summary.hpp"

namespace fabric_diag {
namespace {

// A cause that the kernel shows is believed sooner than one that may be the application's design.
constexpr int kSamplesForCause = 4;
constexpr int kSamplesForImbalance = 8;
constexpr int kSamplesToMention = 3;
constexpr float kLeastLostShare = 0.25F;
constexpr float kLeastIntrudingCpus = 0.15F;
constexpr float kLeastRunawayDaemonCpus = 0.9F;
constexpr float kBusyRdmaRate = 1e6;
constexpr float kLeastWorkRatio = 3;
constexpr float kLeastWorkRatioWithCause = 1.25F;

// The job's middle rank, and what goes with it.
struct Norm {
  RankPace pace;
  bool waits = false;
  bool polls_much = false;
  float delayed = 0;
  float megahertz = 0;
  float top_megahertz = 0;
  bool has_mpi = false;
  bool moves = false;  // messages pass, or the middle rank works now and then
  std::size_t nodes = 0;
  int ranks = 0;
};

template <class Item, class Measure>
Item lower_median(std::vector<Item> items, Measure measure) {
  const auto middle = items.begin() + static_cast<std::ptrdiff_t>((items.size() - 1) / 2);
  std::nth_element(items.begin(), middle, items.end(),
                   [&](const Item& a, const Item& b) { return measure(*a) < measure(*b); });
  return *middle;
}

bool polls(const RankPace& pace, float least_share) {
  return pace.polling > 0 && pace.polling >= least_share * pace.on_cpu();
}

Norm norm_of(const SampleRound& round) {
  std::vector<const NodeSample*> nodes;
  Norm norm;
  std::size_t waiting = 0;
  std::size_t polling_much = 0;
  std::size_t on_rdma = 0;
  for (const auto& node : round.nodes) {
    if (!node || node->ranks == 0) continue;
    nodes.push_back(&*node);
    norm.ranks += node->ranks;
    norm.has_mpi = norm.has_mpi || node->has_mpi;
    norm.moves = norm.moves || node->links.tcp_sent > 0;
    on_rdma += node->links.rdma >= kBusyRdmaRate ? 1 : 0;
    const RankPace& pace = node->typical;
    const bool is_blocked = pace.rest == Rest::Peer && pace.resting() >= kLeastLostShare;
    waiting += polls(pace, 0.05F) || is_blocked ? 1 : 0;
    polling_much += polls(pace, kLeastLostShare) || is_blocked ? 1 : 0;
  }
  if (nodes.empty()) return norm;
  norm.nodes = nodes.size();
  norm.pace =
      lower_median(nodes, [](const NodeSample& node) { return load_of(node.typical); })->typical;
  norm.delayed =
      lower_median(nodes, [](const NodeSample& node) { return node.cpus.delayed; })->cpus.delayed;
  const CpuSample& clock =
      lower_median(nodes, [](const NodeSample& node) { return -node.cpus.megahertz; })->cpus;
  norm.megahertz = clock.megahertz;
  norm.top_megahertz = clock.top_megahertz;
  norm.waits = 2 * waiting >= nodes.size();
  norm.polls_much = 2 * polling_much >= nodes.size();
  // One node alone may be reading or writing a file.
  norm.moves = norm.moves || (on_rdma > 1 && 2 * on_rdma > nodes.size()) ||
               (norm.has_mpi && norm.pace.working >= 0.005F);
  return norm;
}

// Where all nodes are short of CPU, the usual daemons are not why. And nodes that are containers on
// one machine all see what runs in any of them.
bool has_intruders(const CpuSample& cpus, bool stands_out) {
  float of_users = 0;
  float of_system = 0;
  for (const Intruder& one : cpus.intruders) {
    if (!stands_out && !one.is_native) continue;
    (one.owner == Owner::System ? of_system : of_users) += one.cpus;
  }
  return (stands_out ? of_users + of_system : of_users) >= kLeastIntrudingCpus ||
         of_system >= kLeastRunawayDaemonCpus;
}

// What holds whether or not the others can be seen to wait.
std::optional<Hindrance> evident_hindrance(const CpuSample& cpus, const Norm& norm) {
  if (cpus.throttled >= kLeastLostShare) return Hindrance::Cgroup;
  if (cpus.slowed_by_heat >= kLeastLostShare) return Hindrance::Heat;
  if (cpus.delayed < kLeastLostShare) return std::nullopt;
  const bool stands_out = cpus.delayed >= norm.delayed + kLeastLostShare && norm.delayed < 0.1F;
  if (has_intruders(cpus, stands_out)) return Hindrance::Intruder;
  return std::nullopt;
}

std::optional<Hindrance> hindrance_of_busy_rank(const NodeSample& node, const Norm& norm) {
  const RankPace& pace = node.busiest;
  if (!norm.waits || node.is_blind) return std::nullopt;
  if (norm.polls_much && norm.pace.rest != Rest::Swap && pace.rest == Rest::Swap &&
      load_of(pace) >= kLeastWorkRatioWithCause * load_of(norm.pace))
    return Hindrance::Swap;
  if (pace.rest == Rest::File && pace.resting() >= 0.5F && load_of(pace) >= 2 * load_of(norm.pace))
    return Hindrance::Io;
  if (pace.resting() > kLeastLostShare || polls(pace, 0.5F) || pace.working < 0.04F)
    return std::nullopt;
  if (norm.polls_much && pace.working >= kLeastWorkRatioWithCause * norm.pace.working) {
    if (node.cpus.was_hot) return Hindrance::Heat;
    const float clock = node.cpus.megahertz;
    // An older model is slower by nature.
    const bool tops_are_known = node.cpus.top_megahertz > 0 && norm.top_megahertz > 0;
    const float of_its_kind = tops_are_known ? node.cpus.top_megahertz / norm.top_megahertz : 1;
    // A waiting core may run faster, but not by so much, and the clock must explain the work.
    if (clock > 0 && clock < 0.7F * norm.megahertz * std::min(of_its_kind, 1.0F) &&
        pace.working * clock < 1.5F * norm.pace.working * norm.megahertz)
      return Hindrance::SlowClock;
  }
  if (pace.working >= kLeastWorkRatio * load_of(norm.pace)) return Hindrance::MoreWork;
  return std::nullopt;
}

bool is_starved(const NodeSample& node, const Norm& norm) {
  const RankPace& pace = node.busiest;
  if (!norm.polls_much || pace.working < 0.02F || polls(pace, 0.6F)) return false;
  const bool has_less_cpu =
      norm.delayed < 0.1F ? pace.delayed >= 0.3F
                          : pace.delayed >= 0.6F && pace.on_cpu() < 0.35F * norm.pace.on_cpu();
  return has_less_cpu && pace.delayed > norm.pace.delayed;
}

using Causes = std::map<std::size_t, Hindrance>;  // by node

// What many nodes share makes none of them a straggler.
Causes causes_in(const SampleRound& round, const Norm& norm) {
  const auto find = [&](std::size_t most, auto hindrance_of) {
    Causes causes;
    for (std::size_t node = 0; node < round.nodes.size(); ++node) {
      if (!round.nodes[node] || round.nodes[node]->ranks == 0) continue;
      if (const auto cause = hindrance_of(*round.nodes[node])) causes[node] = *cause;
    }
    return causes.size() <= std::max<std::size_t>(most, 1) ? causes : Causes();
  };
  if (norm.ranks < 2) return {};
  Causes causes = find(norm.nodes / 2,
                       [&](const NodeSample& node) { return evident_hindrance(node.cpus, norm); });
  // Beside a node that is held back, the rest have little to do and differ by chance.
  if (causes.empty())
    causes = find(norm.nodes / 4,
                  [&](const NodeSample& node) { return hindrance_of_busy_rank(node, norm); });
  if (!causes.empty()) return causes;
  return find(norm.nodes / 4, [&](const NodeSample& node) {
    return is_starved(node, norm) ? std::optional(Hindrance::Starved) : std::nullopt;
  });
}

bool may_be_by_design(Hindrance cause) {
  return cause == Hindrance::MoreWork || cause == Hindrance::Io;
}

}  // namespace

void StragglerFinder::take(const SampleRound& round, const WatchTerms& terms, EpisodeLog& log) {
  const Norm norm = norm_of(round);
  const Causes causes = causes_in(round, norm);
  for (std::size_t node = 0; node < suspects_.size(); ++node) {
    Suspect& suspect = suspects_[node];
    const auto cause = causes.find(node);
    if (cause == causes.end() && suspect.streak.hits() == 0) continue;
    suspect.streak.note(cause != causes.end(), round);
    if (suspect.streak.hits() == 0) suspect = {};
    if (cause == causes.end()) continue;
    const NodeSample& sample = *round.nodes[node];
    suspect.with_progress += norm.moves ? 1 : 0;
    ++suspect.causes[cause->second];
    suspect.latest[cause->second] = {cause->second, sample.busiest, norm.pace, sample.cpus,
                                     norm.megahertz};

    // Whatever holds a rank back also makes it look busy, until the cause has been seen.
    const auto [usual, times] =
        *std::max_element(suspect.causes.begin(), suspect.causes.end(), [](auto& a, auto& b) {
          const auto weight = [](auto& one) {
            return one.second * (one.first < Hindrance::Starved ? 2 : 1);
          };
          return weight(a) < weight(b);
        });
    Episode episode{EpisodeKind::Straggler, {terms.nodes[node]}, suspect.streak.began()};
    episode.straggler = suspect.latest[usual];
    const int hits = usual < Hindrance::Starved ? times : suspect.streak.hits();
    if (hits < terms.samples_needed(usual < Hindrance::Starved ? kSamplesForCause
                                                               : kSamplesForImbalance) &&
        !may_be_by_design(usual))
      continue;
    if (may_be_by_design(usual)) {
      const int same_rank = std::min(hits, sample.busiest_for);
      const double seconds = same_rank * terms.interval_seconds;
      const bool others_get_on = suspect.with_progress >= 3 && 4 * suspect.with_progress >= hits;
      if (!others_get_on && (!norm.has_mpi || usual == Hindrance::Io)) continue;
      if (!others_get_on) episode.straggler.hindrance = Hindrance::Alone;
      // A long run has long phases.
      const double patience =
          others_get_on ? std::min(episode.began / 4, terms.stall_seconds) : terms.stall_seconds;
      if (same_rank <
          terms.samples_needed(others_get_on ? kSamplesForImbalance : kSamplesToMention))
        continue;
      if (!terms.is_brief() && seconds < patience) continue;
    }
    log.note(std::move(episode), round);
  }
}

std::vector<std::size_t> StragglerFinder::awaited(double& since) const {
  std::vector<std::size_t> nodes;
  for (std::size_t node = 0; node < suspects_.size(); ++node) {
    if (suspects_[node].streak.hits() < kSamplesToMention) continue;
    nodes.push_back(node);
    since = suspects_[node].streak.began();
  }
  return nodes;
}

}  // namespace fabric_diag

#include "diagnose/watch/summary.hpp"

#include <algorithm>
#include <tuple>

#include "diagnose/running/activity.hpp"

namespace fabric_diag {
namespace {

constexpr float kNearlyAsBusy = 0.6F;
constexpr double kMostOwnNapsPerSecond = 200;
constexpr double kLeastTellingDiskRate = 256 << 10;

RankPace pace_of(const RankReading& rank, double seconds) {
  const double on_cpu = std::min(1.0, rank.seen.usage.cpu_seconds / seconds);
  const CodeSamples& samples = rank.seen.samples;
  double polling = on_cpu * polling_share_of(rank.seen, seconds);
  // Many threads compute at once and one waits for all, which makes little of it in their sum.
  if (samples.longest_work && polling > 0)
    polling = std::max(polling, on_cpu - *samples.longest_work);
  // Of several threads, one may wait while another runs.
  const double delayed = std::min(1 - on_cpu, rank.delay_seconds / seconds);
  return {rank.seen.rank, static_cast<float>(on_cpu - polling), static_cast<float>(polling),
          static_cast<float>(delayed), rank.rest};
}

bool shows_progress(const RankReading& rank, const NodeReading& node) {
  const WatchedRank& seen = rank.seen;
  const Conduct conduct = conduct_of(seen, node.seconds);
  if (conduct == Conduct::Working) return !may_spin_unseen(seen, node.ranks.size());
  if (conduct != Conduct::Asleep) return false;
  if (seen.usage.io_bytes > 0) return true;
  // One long call counts its bytes only when it returns.
  if (seen.state == RankState::Uninterruptible || rank.rest == Rest::File) {
    return rank.turns > 0 || node.disk_bytes >= kLeastTellingDiskRate * node.seconds ||
           node.links.all_devices >= kLeastTellingDiskRate;
  }
  // It may have woken to send a few bytes. A library that waits naps far more often.
  return rank.turns > 0 && static_cast<double>(rank.turns) < kMostOwnNapsPerSecond * node.seconds &&
         node.links.rdma > 0;
}

}  // namespace

float load_of(const RankPace& pace) {
  return pace.working + (pace.rest == Rest::File || pace.rest == Rest::Swap ? pace.resting() : 0);
}

NodeSample NodeSummary::of(const NodeReading& reading) {
  NodeSample sample;
  sample.seconds = reading.seconds;
  sample.cpus = reading.cpus;
  sample.links = reading.links;
  const LinkSample& links = reading.links;
  sample.progressed = links.tcp_sent + links.tcp_received > 0;
  std::vector<RankPace> paces;
  for (const RankReading& rank : reading.ranks) {
    if (rank.seen.state == RankState::Ended) continue;
    paces.push_back(pace_of(rank, reading.seconds));
    sample.working += paces.back().working;
    sample.has_mpi = sample.has_mpi || rank.seen.has_mpi;
    sample.is_blind =
        sample.is_blind || (conduct_of(rank.seen, reading.seconds) == Conduct::Working &&
                            may_spin_unseen(rank.seen, reading.ranks.size()));
    sample.progressed = sample.progressed || shows_progress(rank, reading);
  }
  if (paces.empty()) return sample;
  sample.ranks = static_cast<int>(paces.size());
  sample.working /= static_cast<float>(paces.size());

  std::sort(paces.begin(), paces.end(), [](const RankPace& a, const RankPace& b) {
    return std::tuple(load_of(a), -a.polling) < std::tuple(load_of(b), -b.polling);
  });
  sample.typical = paces[(paces.size() - 1) / 2];
  for (const RankPace& pace : paces) {
    int& streak = busiest_for_[pace.rank];
    streak = load_of(pace) >= kNearlyAsBusy * load_of(paces.back()) ? streak + 1 : 0;
    if (streak < sample.busiest_for) continue;
    sample.busiest = pace;
    sample.busiest_for = streak;
  }
  return sample;
}

}  // namespace fabric_diag

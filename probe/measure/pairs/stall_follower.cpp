#include "measure/pairs/stall_follower.hpp"

#include <algorithm>
#include <utility>

#include "diagnose/timings/stalls.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kHeartbeatSeconds = kSteadySeconds / 4;
// TCP sends a packet for the fifth time after 3 s.
constexpr double kHeartbeatPatienceSeconds = 3.5;

}  // namespace

void StallFollower::raise_old_suspicions() {
  const std::vector<Endpoint>& ends = table().endpoints;
  std::map<std::uint32_t, int> turns;
  const auto raise = [&](const PairTiming& pair) {
    log_.stalls().suspect(std::minmax(pair.src, pair.dst), kSecondsToClearOldSuspect);
    seconds_left_ += kSecondsToClearOldSuspect;
    ++turns[pair.src];
    ++turns[pair.dst];
  };
  // Without a partner it takes the longest way, since an uplink may be what stalled.
  const auto cost = [&](const PairTiming* pair) {
    return std::pair(shared_switches(ends[pair->src], ends[pair->dst]), turns[pair->dst]);
  };
  for (const auto& [node, partners] : std::exchange(old_suspects_, {})) {
    const PairTiming* best = nullptr;
    for (const PairTiming& pair : table().pairs) {
      if (ends[pair.src].host != node || pair.status != PairStatus::Ok) continue;
      if (is_one_of(ends[pair.dst].host, partners)) raise(pair);
      if (best == nullptr || cost(&pair) < cost(best)) best = &pair;
    }
    if (partners.empty() && best != nullptr) raise(*best);
  }
}

// One end's outages may have hit both tries.
void StallFollower::suspect_ends_of_cut_pairs() {
  if (!table().has_failed_pair()) return;
  const Comparison comparison(table(), expect_);
  for (const Suspect& suspect : find_suspects(comparison, Symptom::NoContact)) {
    const PairTiming& pair = table().pairs[suspect.pairs.front()];
    if (suspect.culprit == Culprit::Pair && !suspect.may_be_an_end && comparison.node_count() > 2)
      log_.stalls().suspect(std::minmax(pair.src, pair.dst), kSteadySeconds);
  }
}

bool StallFollower::follow(Deadline deadline) {
  log_.stalls().note_outages(controller_.ranks().take_outages());
  if (table().heartbeats.empty()) return false;
  // Some time is left for retests, in case that the suspicion is wrong.
  const double seconds = std::min(seconds_left_, 0.8 * deadline.seconds_left());
  const Deadline end = Deadline::in(seconds - kHeartbeatSeconds);
  const double start = monotonic_seconds();
  int stretches = 0;
  // The count holds where exchanges fail at once.
  for (; controller_.usable() && !end.passed() && stretches * kHeartbeatSeconds < seconds;
       ++stretches) {
    const std::vector<std::uint32_t> pairs = next_heartbeats(
        Comparison(table(), expect_), [&](std::uint32_t pair) { return can_beat(pair); });
    if (pairs.empty()) break;
    report_("following traffic that stalled");
    for (const Sample& sample : beat(pairs, kHeartbeatSeconds, deadline)) {
      if (!sample.is_missed())
        log_.stalls().note_heartbeat(log_.ends_of(sample.match), kHeartbeatSeconds, sample);
    }
  }
  seconds_left_ -= monotonic_seconds() - start;

  const Comparison comparison(table(), expect_);
  for (const Suspect& suspect : find_suspects(comparison, Symptom::Stalls)) {
    if (suspect.culprit == Culprit::Node && is_confirmed(suspect, comparison))
      stalling_ranks_.insert(table().endpoints[suspect.endpoints.front()].rank);
  }
  return stretches > 0;
}

void StallFollower::watch(std::optional<double> beacons_since) {
  const double now = monotonic_seconds();
  has_beacons_ = beacons_since.has_value();
  watch_end_ = Deadline::in(beacons_since.value_or(now) + kLeastWatchSeconds - now);
}

void StallFollower::finish_watch(Deadline deadline) {
  const double seconds = watch_end_.or_in(deadline.seconds_left() / 4).seconds_left();
  if (seconds < kShortestStallSeconds) return;
  std::set<std::string> watched;
  watch_unwatched(watched, seconds, deadline);
  // Of an odd number of nodes, one has had no partner.
  if (!has_beacons_) watch_unwatched(watched, seconds, deadline);
}

void StallFollower::watch_unwatched(std::set<std::string>& watched, double seconds,
                                    Deadline deadline) {
  if (!controller_.usable()) return;
  const std::vector<Endpoint>& ends = table().endpoints;
  std::set<std::string_view> busy;
  std::vector<std::uint32_t> pairs;
  for (std::uint32_t pair = 0; pair < table().pairs.size(); ++pair) {
    const std::string& src = ends[table().pairs[pair].src].host;
    const std::string& dst = ends[table().pairs[pair].dst].host;
    if (src == dst || watched.count(src) > 0 || busy.count(src) + busy.count(dst) > 0 ||
        !can_beat(pair)) {
      continue;
    }
    busy.insert({src, dst});
    watched.insert({src, dst});
    pairs.push_back(pair);
  }
  for (const Sample& sample : beat(pairs, seconds, deadline)) {
    // Less is a hiccup, of which so many pairs would often have one.
    const double stall = stalls_in(sample).longest_seconds;
    if (stall >= kTellingStallSeconds)
      log_.stalls().suspect(log_.ends_of(sample.match), kSteadySeconds, stall);
  }
}

bool StallFollower::can_beat(std::uint32_t pair) const {
  const Match match = log_.match_of(pair);
  return !controller_.is_lost(match.sender) && !controller_.is_lost(match.receiver) &&
         !log_.failed_last_time(match);
}

Samples StallFollower::beat(const std::vector<std::uint32_t>& pairs, double seconds,
                            Deadline deadline) {
  experiment::Heartbeat heartbeat{seconds};
  Schedule schedule;
  for (const std::uint32_t pair : pairs) {
    schedule.listed.push_back(log_.match_of(pair));
    // A long way is no stall.
    heartbeat.stall_seconds =
        std::max(heartbeat.stall_seconds, 8e-6 * table().pairs[pair].latency_us);
  }
  const double patience = std::min(kHeartbeatPatienceSeconds, deadline.seconds_left() / 2);
  return controller_.run({heartbeat, patience, schedule}, deadline);
}

}  // namespace fabric_diag

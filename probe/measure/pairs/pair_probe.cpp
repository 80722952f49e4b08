#include "measure/pairs/pair_probe.hpp"

#include <fmt/core.h>

#include <map>

namespace fabric_diag {
namespace {

// The rest of the budget is kept for retests, which take longer and wait longer.
constexpr double kScreeningShare = 0.7;
constexpr double kLeastRetestSeconds = 5;
constexpr double kRetestStretch = 2;
constexpr double kLongStreamSeconds = 0.1;

// Two ranks of a node may wake on one CPU, and the kernel takes some ticks to part them.
void ping_again_where_cpus_were_shared(Controller& controller, Samples& samples,
                                       Deadline deadline) {
  constexpr double kPartingSeconds = 0.03;
  constexpr double kSharedCpuPreemption = 0.5;
  Order order{experiment::Transfer{kPartingSeconds}, kScreeningPatienceSeconds, {}};
  std::map<int, Reading*> doubted;
  for (Sample& sample : samples) {
    if (!sample.is_complete() || sample.pings_preempted() < kSharedCpuPreemption) continue;
    order.schedule.listed.push_back(sample.match);
    doubted[sample.match.sender] = &sample.sender;
  }
  if (doubted.empty() || !controller.usable()) return;
  for (const Sample& again : controller.run(order, deadline)) {
    double& latency_us = doubted.at(again.match.sender)->latency_us;
    if (again.is_complete()) latency_us = std::min(latency_us, again.sender.latency_us);
  }
}

}  // namespace

PairProbe::PairProbe(Controller& controller, Lanes lanes, Expectations expect, Reporter report)
    : controller_(controller),
      report_(std::move(report)),
      log_(controller.placement(), lanes),
      screening_(controller, log_, std::move(lanes)),
      follower_(controller, log_, expect, report_),
      retester_(*this, std::move(expect)) {}

void PairProbe::wire(const std::function<void(TimingTable&)>& add_wiring) {
  add_wiring(log_.table());
  screening_.plan_cables();
}

std::vector<SameNodeTiming> PairProbe::measure_same_node(Deadline deadline) {
  Order order{screening_.transfer(), kScreeningPatienceSeconds, {}};
  for (const std::vector<int>& local : ranks_by_node(controller_.placement())) {
    if (local.size() >= 2) order.schedule.listed.push_back({local[0], local[1]});
  }
  if (!controller_.usable()) return {};
  Samples samples = controller_.run(order, deadline);
  ping_again_where_cpus_were_shared(controller_, samples, deadline);
  std::vector<SameNodeTiming> timings;
  for (const Sample& sample : samples) {
    if (sample.is_missed()) continue;
    const bool corrupt = sample.sender.corrupt || sample.receiver.corrupt;
    timings.push_back(
        {controller_.placement()[sample.match.sender].host,
         static_cast<float>(sample.sender.latency_us),
         static_cast<float>(std::max(sample.sender.bandwidth_MBps, sample.receiver.bandwidth_MBps)),
         corrupt ? PairStatus::Corrupt : sample.status()});
  }
  return timings;
}

bool PairProbe::measure(Deadline deadline) {
  const double start = monotonic_seconds();
  screening_.plan_for(deadline.or_in(kScreeningShare * deadline.seconds_left()));
  while (screening_.advance(follower_.stalling_ranks(), deadline)) {
    report_(fmt::format("measured {} of {} pairs", table().pairs.size(), table().pairs_total));
    if (log_.stalls().take_urgency()) follower_.follow(deadline);
  }
  const double retest_seconds = std::max(kLeastRetestSeconds, 2 * (monotonic_seconds() - start));
  log_.stalls().suspect_lossy_nodes();
  // Stalls first, as they make the pairs that they hit look slow or cut.
  follower_.raise_old_suspicions();
  follower_.follow(deadline);
  retester_.run(retest_seconds, deadline);
  follower_.suspect_ends_of_cut_pairs();
  follower_.finish_watch(deadline);
  if (follower_.follow(deadline)) retester_.run(kLeastRetestSeconds, deadline);
  return controller_.usable();
}

bool PairProbe::can_retest(std::uint32_t pair) const {
  const Match match = log_.match_of(pair);
  return !controller_.is_lost(match.sender) && !controller_.is_lost(match.receiver);
}

std::size_t PairProbe::retests_in_a_turn(const Retests& batch) const {
  // A rank waits for its peer with all its patience only if there is no next turn.
  const auto was_missed = [&](std::uint32_t pair) { return missed_.count(pair) != 0; };
  if (batch.symptom == Symptom::NoContact ||
      std::any_of(batch.pairs.begin(), batch.pairs.end(), was_missed)) {
    return batch.pairs.size();
  }
  // Round trips need whole CPUs.
  const std::size_t matches = screening_.most_matches();
  return batch.symptom == Symptom::HighLatency ? std::max<std::size_t>(1, matches / 4) : matches;
}

std::vector<RetestResult> PairProbe::retest(const Retests& batch, bool is_long, Deadline deadline) {
  report_("retesting what looks slow or unreachable");
  experiment::Transfer transfer = screening_.transfer();
  transfer.both_ways = batch.symptom == Symptom::NoContact;
  transfer.stream_seconds = is_long ? kLongStreamSeconds : kRetestStretch * kScreeningStreamSeconds;
  if (batch.symptom == Symptom::HighLatency) {
    transfer.ping_seconds *= kRetestStretch;
    transfer.stream_seconds = 0;
  }
  // Most pairs may have stayed at pieces too small for a library's faster protocol or second rail.
  if (is_long) transfer.expected_MBps = std::max(transfer.expected_MBps, batch.normal_MBps);
  const std::size_t in_a_turn = retests_in_a_turn(batch);
  Schedule schedule;
  const double usual_MBps = transfer.expected_MBps;
  for (const std::uint32_t pair : batch.pairs) {
    Match match = log_.match_of(pair);
    match.turn = static_cast<int>(schedule.listed.size() / in_a_turn);
    schedule.listed.push_back(match);
    // Pieces that suit a low rate are small, and would keep a host that is slow with each message
    // at that rate. So it gets the normal ones, unless they would queue for too long.
    const double MBps = table().pairs[pair].bandwidth_MBps;
    if (5 * MBps < usual_MBps) transfer.expected_MBps = std::min(transfer.expected_MBps, MBps);
    // A figure from the crowded screening can be too high as well as too low.
    if (retested_.insert(pair).second && batch.symptom == Symptom::LowBandwidth)
      log_.doubt_bandwidth(pair);
  }

  std::vector<RetestResult> results;
  constexpr double kPatienceSeconds = kRetestStretch * kScreeningPatienceSeconds;
  Order order{transfer, kPatienceSeconds, schedule};
  order.allow_for_turns(transfer.duration());
  for (const Sample& sample : controller_.run(order, deadline)) {
    log_.record(sample, transfer.both_ways, {});
    if (sample.is_missed()) {
      missed_.insert(log_.pair_of(sample.match.sender, sample.match.receiver));
      continue;
    }
    const auto add = [&](int sender, int receiver, const Reading& reading) {
      results.push_back(
          {log_.pair_of(sender, receiver), reading.bandwidth_MBps, sample.pings_preempted(),
           sample.stream_preempted(),
           0.01 * std::max(sample.sender.stream_busy_percent, sample.receiver.stream_busy_percent),
           std::max(sample.sender.waits.absent_seconds, sample.receiver.waits.absent_seconds) >
               kPatienceSeconds / 2});
    };
    add(sample.match.sender, sample.match.receiver, sample.receiver);
    if (transfer.both_ways) add(sample.match.receiver, sample.match.sender, sample.sender);
  }
  return results;
}

}  // namespace fabric_diag

#include "measure/groups/load.hpp"

#include "diagnose/timings/comparison.hpp"
#include "measure/pairs/screening.hpp"

namespace fabric_diag {
namespace {

constexpr double kLoadSeconds = 0.15;
// Two to time each other, and two to make traffic.
constexpr int kFewestLoadNodes = 4;
// Of the time of the usual rank, above which it is CPUs that were measured.
constexpr double kShortOfCpuPercent = 20;

void measure_bisection(Teams& teams, experiment::Transfer transfer, double idle_MBps,
                       LoadTest& test) {
  const int slots = teams.nodes() / 2 * 2;
  // The streams must overlap, although an order takes a while to reach many nodes.
  transfer.stream_seconds = 0.05 + 1e-4 * slots;
  const Schedule halves{{}, {0}, slots, 0, slots};
  double sum = 0;
  std::vector<float> lost;
  for (const Sample& sample : teams.controller().run(
           {transfer, 2 * kScreeningPatienceSeconds, halves}, teams.deadline())) {
    if (sample.sender.corrupt || sample.receiver.corrupt) test.status = TeamStatus::WrongResult;
    if (!sample.is_complete() && !sample.is_missed()) test.status = TeamStatus::Hangs;
    if (test.status != TeamStatus::Untested || sample.is_missed()) return;
    sum += (sample.sender.bandwidth_MBps + sample.receiver.bandwidth_MBps) / 2;
    lost.push_back(static_cast<float>(sample.receiver.stream_preempted_percent));
  }
  test.status = TeamStatus::Timed;
  test.bisection_MBps = static_cast<float>(sum);
  test.share_of_idle = static_cast<float>(std::min(1.0, 2 * sum / slots / idle_MBps));
  test.lacked_cpus = quantile(lost, 0.5) > kShortOfCpuPercent;
}

float measure_tail(Teams& teams, const experiment::Load& load, LoadTest& test) {
  if (test.status != TeamStatus::Timed) return 0;
  const TeamSample sample = teams.run(load, kLoadSeconds, teams.all(), teams.nodes());
  test.status = sample.status;
  std::vector<float> tails;
  std::vector<float> queued;
  for (const Reading& reading : sample.readings) {
    if (reading.latency_us <= 0) continue;
    tails.push_back(static_cast<float>(reading.latency_us));
    queued.push_back(static_cast<float>(reading.pings_preempted_percent));
  }
  test.lacked_cpus = test.lacked_cpus || quantile(queued, 0.5) > kShortOfCpuPercent;
  return static_cast<float>(quantile(tails, 0.5));
}

}  // namespace

LoadTest test_load(Teams& teams, experiment::Transfer idle, const TimingTable& pairs) {
  using Traffic = experiment::Load::Traffic;
  LoadTest test;
  std::vector<float> rates;
  rates.reserve(pairs.pairs.size());
  // A retest had the links to itself, which the screening may not have had.
  for (const PairTiming& pair : pairs.pairs) {
    if (pair.worst_retest_MBps > 0) rates.push_back(pair.bandwidth_MBps);
  }
  const double idle_MBps = std::max(idle.expected_MBps, quantile(rates, 0.9));
  if (!teams.can_go_on() || idle_MBps <= 0) return test;
  measure_bisection(teams, idle, idle_MBps, test);
  if (teams.nodes() < kFewestLoadNodes || test.status != TeamStatus::Timed) return test;
  // An MPI that cannot do that says nothing of the fabric.
  if (teams.run(experiment::Meeting{}, 0, teams.all(), teams.nodes()).status != TeamStatus::Timed)
    test.status = TeamStatus::Untested;

  const int bytes = static_cast<int>(std::clamp(1e6 * idle_MBps * kLoadSeconds / 15, 64e3, 8e6));
  test.quiet_us = measure_tail(teams, {Traffic::None, bytes}, test);
  test.all_to_all_us = measure_tail(teams, {Traffic::AllToAll, bytes}, test);
  test.incast_us = measure_tail(teams, {Traffic::Incast, bytes}, test);
  return test;
}

}  // namespace fabric_diag

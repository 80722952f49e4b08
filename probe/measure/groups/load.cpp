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

// The best pairs had the links to themselves, if only in a retest.
double idle_rate_MBps(const TimingTable& table) {
  std::vector<float> rates;
  rates.reserve(table.pairs.size());
  float retested_MBps = 0;
  for (const PairTiming& pair : table.pairs) {
    rates.push_back(pair.bandwidth_MBps);
    if (pair.worst_retest_MBps > 0) retested_MBps = std::max(retested_MBps, pair.bandwidth_MBps);
  }
  return std::max<double>(retested_MBps, quantile(rates, 0.9));
}

void measure_bisection(Teams& teams, double idle_MBps, LoadTest& test) {
  constexpr double kWindowSeconds = 0.003;
  const int slots = teams.nodes() / 2 * 2;
  const int bytes = static_cast<int>(
      std::clamp<double>(1e6 * idle_MBps * kWindowSeconds / kMessagesInFlight, 8 << 10, 1 << 20));
  // The pairs must overlap, although an order takes a while to reach many nodes.
  const double seconds = 0.05 + 1e-4 * slots + 10e-6 * bytes * kMessagesInFlight / idle_MBps;
  const Order order{
      experiment::Flood{seconds, bytes}, 2 * kScreeningPatienceSeconds, {{}, {0}, slots, 0, slots}};
  double megabytes = 0;
  double longest_seconds = 0;
  std::vector<float> lost;
  const Samples samples = teams.controller().run(order, teams.deadline());
  const auto is_corrupt = [](const Sample& one) {
    return one.sender.corrupt || one.receiver.corrupt;
  };
  const auto hangs = [](const Sample& one) { return !one.is_complete() && !one.is_missed(); };
  if (std::any_of(samples.begin(), samples.end(), hangs)) test.status = TeamStatus::Hangs;
  if (std::any_of(samples.begin(), samples.end(), is_corrupt))
    test.status = TeamStatus::WrongResult;
  for (const Sample& sample : samples) {
    if (test.status != TeamStatus::Untested || sample.is_missed()) return;
    for (const Reading* reading : {&sample.sender, &sample.receiver}) {
      megabytes += reading->received_bytes() / 1e6;
      longest_seconds = std::max(longest_seconds, 1e-3 * reading->flood_ms);
      lost.push_back(static_cast<float>(reading->stream_preempted_percent));
    }
  }
  if (longest_seconds <= 0) return;
  test.status = TeamStatus::Timed;
  // Not the sum of the rates, as a pair runs faster once others have finished.
  test.bisection_MBps = static_cast<float>(megabytes / 2 / longest_seconds);
  test.share_of_idle =
      static_cast<float>(std::min(1.0, 2 * test.bisection_MBps / idle_MBps / slots));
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

LoadTest test_load(Teams& teams, const TimingTable& pairs) {
  using Traffic = experiment::Load::Traffic;
  LoadTest test;
  const double idle_MBps = idle_rate_MBps(pairs);
  if (!teams.can_go_on() || idle_MBps <= 0) return test;
  measure_bisection(teams, idle_MBps, test);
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

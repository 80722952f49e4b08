#include "measure/pairs/screening.hpp"

#include <utility>

#include "diagnose/timings/comparison.hpp"

namespace fabric_diag {
namespace {

constexpr double kScreeningPingSeconds = 0.001;
// Both ranks spin meanwhile, which takes a CPU that they share from the others' streams.
constexpr double kShortPingSeconds = 0.0003;
// For when waves would not fit the budget otherwise. It still carries 8 MB.
constexpr double kShortStreamSeconds = 0.004;
constexpr double kLeastMBpsForShortStreams = 2000;
// An order's samples are lost if the step ends, and nothing can be followed up until it is over.
constexpr double kLongestOrderSeconds = 0.5;
// Every failure takes its time, so a node that reaches nobody is soon left for later.
constexpr std::size_t kFailuresToDefer = 3;

RoundFigures figures_of(const Samples& samples, int turns) {
  std::vector<float> rates;
  std::vector<float> preempted;
  for (const Sample& sample : samples) {
    if (sample.receiver.bandwidth_MBps <= 0) continue;
    rates.push_back(sample.receiver.bandwidth_MBps);
    preempted.push_back(0.01F * sample.receiver.stream_preempted_percent);
  }
  return {rates.size() / std::max(turns, 1), quantile(rates, 0.5), quantile(rates, 0.25),
          quantile(preempted, 0.5)};
}

}  // namespace

Screening::Screening(Controller& controller, PairLog& log, Lanes lanes)
    : controller_(controller),
      log_(log),
      lanes_(std::move(lanes)),
      rounds_(round_order(static_cast<int>(lanes_.at(0).size()))),
      rounds_done_(lanes_.size()),
      transfer_{kScreeningPingSeconds, kScreeningStreamSeconds} {}

void Screening::plan_cables() {
  plan_ = plan_by_cables(log_.table().wiring, lanes_[0].size());
  if (plan_.rounds.empty()) return;
  if (plan_.has_all_pairs) rounds_.resize(kFirstPlanned);
  rounds_.insert(rounds_.begin() + kFirstPlanned, plan_.rounds.size(), 0);
}

void Screening::warm_up(Deadline deadline) {
  for (std::size_t lane = 0; lane < lanes_.size() && !rounds_.empty(); ++lane) {
    if (rounds_done_[lane] == 0 && controller_.usable()) run_rounds(lane, {}, deadline);
  }
}

// Where not all can be measured, a few rounds show every node and uplink, and more add little but
// load on srun.
void Screening::plan_for(Deadline end) {
  constexpr std::size_t kSamplePairs = 60'000;
  constexpr std::size_t kFewestRounds = 6;
  end_ = end;
  most_pairs_ = SIZE_MAX;
  const bool all_fit =
      transfer_.duration() <= seconds_a_round() && log_.table().pairs_total <= kMostProbedPairs;
  most_pairs_ = all_fit ? kMostProbedPairs
                        : std::max(kSamplePairs, kFewestRounds * log_.table().endpoints.size());
}

std::size_t Screening::pairs_left() const {
  return most_pairs_ - std::min(most_pairs_, log_.table().pairs.size());
}

// That the budget allows for each of those that are left.
double Screening::seconds_a_round() const {
  std::size_t left = 1;
  for (const std::size_t done : rounds_done_) left += rounds_.size() - done;
  left = std::min(left, lanes_.size() * (1 + pairs_left() / log_.table().endpoints.size()));
  return end_.seconds_left() / static_cast<double>(left);
}

std::size_t Screening::most_matches() const {
  if (!crowding_.shares_cpus()) return SIZE_MAX;
  return std::max<std::size_t>(1, lanes_[0].size() / 2 / crowding_.waves());
}

int Screening::affordable_waves() const {
  constexpr double kMargin = 1.15;
  // With a map it is known which pairs shared a cable.
  if (!plan_.rounds.empty()) return 1;
  experiment::Transfer shortest = transfer_;
  if (transfer_.expected_MBps >= kLeastMBpsForShortStreams)
    shortest.stream_seconds = kShortStreamSeconds;
  return static_cast<int>(std::min(seconds_a_round() / kMargin / shortest.duration(), 1e3));
}

bool Screening::advance(const std::set<int>& stalling, Deadline deadline) {
  if (!controller_.usable() || end_.passed()) return false;
  const auto behind = std::min_element(rounds_done_.begin(), rounds_done_.end());
  if (*behind == rounds_.size() || (pairs_left() == 0 && !is_planned(*behind)))
    return make_up(stalling);
  if (*behind > 0 && !std::exchange(is_calibrated_, true)) {
    calibrate(deadline);
  } else {
    run_rounds(behind - rounds_done_.begin(), stalling, deadline);
  }
  return true;
}

// After the warm-up round, one pair alone shows what a link can do, and if it opens with a burst.
void Screening::calibrate(Deadline deadline) {
  constexpr double kLargestBurstBytes = 256 << 10;
  const std::vector<PairTiming>& pairs = log_.table().pairs;
  const auto best = std::max_element(pairs.begin(), pairs.end(), [](const auto& a, const auto& b) {
    return a.bandwidth_MBps < b.bandwidth_MBps;
  });
  if (best == pairs.end() || best->bandwidth_MBps <= 0) return;
  const Schedule alone{{log_.match_of(best - pairs.begin())}};
  experiment::Transfer longer = transfer_;
  longer.stream_seconds *= 2;
  longer.expected_MBps = best->bandwidth_MBps;
  const Sample sample = controller_.run({longer, kScreeningPatienceSeconds, alone}, deadline)[0];
  log_.record(sample, true, {});
  for (std::uint32_t pair = 0; pair < pairs.size(); ++pair) log_.doubt_bandwidth(pair);
  if (!sample.is_complete() || stalls_in(sample).count > 0) return;
  crowding_.set_alone_MBps(std::min(sample.sender.bandwidth_MBps, sample.receiver.bandwidth_MBps));
  const double seen = 1024.0 * std::max(sample.sender.burst_KiB, sample.receiver.burst_KiB);
  // The usual one is a little under the larger of the two.
  transfer_.burst_bytes = std::min(0.88 * seen, kLargestBurstBytes);
  transfer_.expected_MBps = std::min(sample.sender.bandwidth_MBps, sample.receiver.bandwidth_MBps);
}

bool Screening::is_avoided(int rank, const std::set<int>& stalling,
                           std::size_t after_failures) const {
  return controller_.is_lost(rank) || stalling.count(rank) > 0 ||
         log_.is_isolated(rank, after_failures);
}

Schedule Screening::schedule_for(const std::vector<int>& lane, std::size_t first, std::size_t count,
                                 const std::set<int>& stalling) {
  Schedule schedule{{}, {}, static_cast<int>(lane.size())};
  for (std::size_t turn = 0; turn < count; ++turn) {
    if (!is_planned(first)) {
      schedule.rounds.push_back(rounds_[first + turn]);
      continue;
    }
    for (const Match& match : plan_.rounds[first + turn - kFirstPlanned])
      schedule.listed.push_back({match.sender, match.receiver, static_cast<int>(turn)});
  }
  const bool is_one_turn = schedule.turns() == 1;
  std::vector<int> skip;
  for (const int rank : lane) {
    if (is_avoided(rank, stalling, kFailuresToDefer)) skip.push_back(rank);
  }
  std::vector<Match> kept;
  for (Match match : schedule.matches()) {
    match = {lane[match.sender], lane[match.receiver], match.turn};
    const auto is_end = [&](int rank) { return rank == match.sender || rank == match.receiver; };
    if (std::any_of(skip.begin(), skip.end(), is_end)) {
      deferred_.push_back(match);
    } else if (is_one_turn && log_.has_failed(match)) {
      skip.push_back(match.sender);
    } else {
      kept.push_back(match);
    }
  }
  if (schedule.listed.empty() && std::is_sorted(lane.begin(), lane.end()) &&
      lane.back() - lane.front() + 1 == schedule.slots) {
    schedule.first_rank = lane.front();
    schedule.skip = std::move(skip);
  } else {
    schedule = {std::move(kept)};
  }
  schedule.waves = crowding_.waves();
  return schedule;
}

// Orders grow while all goes smoothly. One of a single round has the patience to find a cut.
void Screening::run_rounds(std::size_t lane, const std::set<int>& stalling, Deadline deadline) {
  const double round_seconds = crowding_.waves() * std::max(seconds_a_wave_, transfer_.duration());
  const double order_seconds = std::min(kLongestOrderSeconds, end_.seconds_left());
  std::size_t& done = rounds_done_[lane];
  const std::size_t last = is_planned(done) ? kFirstPlanned + plan_.rounds.size() : rounds_.size();
  const std::size_t count =
      std::max<std::size_t>(1, std::min({rounds_an_order_, last - done,
                                         static_cast<std::size_t>(order_seconds / round_seconds),
                                         pairs_left() / log_.table().endpoints.size()}));
  Order order{transfer_, kScreeningPatienceSeconds,
              schedule_for(lanes_[lane], done, count, stalling)};
  if (crowding_.shares_links() && round_seconds > seconds_a_round() &&
      transfer_.expected_MBps >= kLeastMBpsForShortStreams) {
    std::get<experiment::Transfer>(order.experiment).stream_seconds = kShortStreamSeconds;
  }
  if (crowding_.shares_cpus())
    std::get<experiment::Transfer>(order.experiment).ping_seconds = kShortPingSeconds;
  order.allow_for_turns(round_seconds);

  const double start = monotonic_seconds();
  const std::size_t suspicions = log_.table().heartbeats.size();
  const Samples samples = screen(order, deadline);
  const bool is_smooth =
      suspicions == log_.table().heartbeats.size() &&
      std::all_of(samples.begin(), samples.end(), std::mem_fn(&Sample::is_complete));
  if (is_smooth && !samples.empty() && samples.back().match.turn > 0) {
    seconds_a_wave_ =
        (samples.back().started_seconds - start) / order.schedule.wave_of(samples.back().match);
  }
  const bool counts = crowding_.accept(figures_of(samples, count), affordable_waves());
  if (counts) done += count;
  const bool is_settled = is_calibrated_ && crowding_.waves() >= order.schedule.waves && counts;
  rounds_an_order_ = is_smooth && is_settled ? 3 * count : 1;
}

bool Screening::make_up(const std::set<int>& stalling) {
  Order order{transfer_, kScreeningPatienceSeconds, {}};
  order.schedule.waves = crowding_.waves();
  std::set<std::string> busy;
  for (const Match& match : std::exchange(deferred_, {})) {
    const std::string& sender = controller_.placement()[match.sender].host;
    const std::string& receiver = controller_.placement()[match.receiver].host;
    if (log_.has_failed(match)) continue;
    if (busy.count(sender) + busy.count(receiver) > 0 ||
        is_avoided(match.sender, stalling, PairLog::kFailuresToGiveUp) ||
        is_avoided(match.receiver, stalling, PairLog::kFailuresToGiveUp)) {
      deferred_.push_back(match);
    } else {
      busy.insert({sender, receiver});
      order.schedule.listed.push_back({match.sender, match.receiver});
    }
  }
  return !screen(order, end_).empty();
}

Samples Screening::screen(const Order& order, Deadline deadline) {
  Samples samples = controller_.run(order, deadline);
  std::vector<Flow> flows;
  for (const Sample& sample : samples) {
    const std::uint32_t one = log_.endpoint_of(sample.match.sender);
    const std::uint32_t other = log_.endpoint_of(sample.match.receiver);
    const int moment = 2 * order.schedule.wave_of(sample.match);
    flows.insert(flows.end(), {{one, other, moment}, {other, one, moment + 1}});
  }
  const std::vector<std::uint8_t> sharers = count_sharers(CableRoutes(log_.table().wiring), flows);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    log_.record(samples[i], true, {sharers[2 * i], sharers[2 * i + 1]});
    if (samples[i].is_missed()) deferred_.push_back(samples[i].match);
  }
  if (const double usual = figures_of(samples, 1).bandwidth_MBps; usual > 0)
    transfer_.expected_MBps = usual;
  return samples;
}

}  // namespace fabric_diag

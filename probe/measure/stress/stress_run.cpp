#include "measure/stress/stress_run.hpp"

#include <fmt/core.h>

#include <limits>

#include "diagnose/timings/suspects.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

constexpr double kNoLimitSeconds = std::numeric_limits<double>::infinity();
constexpr double kLeastStressPatienceSeconds = 2;
constexpr double kMostStressPatienceSeconds = 300;
constexpr double kWarmUpSeconds = 0.1;
constexpr double kLongestStressRetestSeconds = 0.25;
// Every failure holds all pairs up, so a rank that reaches nobody is soon left out.
constexpr int kFailuresToLeaveOut = 3;

Schedule round_of(const StressSettings& settings, std::size_t ranks, int round) {
  return {{}, {round}, static_cast<int>(ranks), 0, settings.floods ? settings.group : 0};
}

}  // namespace

StressRun::StressRun(Controller& controller, StressSettings settings, Expectations expect,
                     Listeners listeners)
    : controller_(controller),
      placement_(controller.placement()),
      settings_(std::move(settings)),
      expect_(std::move(expect)),
      listeners_(std::move(listeners)),
      routes_(placement_, settings_.floods ? round_of(settings_, placement_.size(), 0).matches()
                                           : std::vector<Match>()),
      tally_(placement_, settings_),
      states_(placement_.size()) {}

void StressRun::run() {
  const Deadline end =
      Deadline::in(settings_.minutes > 0 ? 60 * settings_.minutes : kNoLimitSeconds);
  // This also shows how long the larger messages may take.
  if (settings_.floods) load(order_for(kSmallestFloodBytes, kWarmUpSeconds), 0);
  for (int pass = 1; controller_.usable(); ++pass) {
    const double start = monotonic_seconds();
    const bool any_worked = run_pass(pass, end);
    listeners_.print(tally_.end_pass());
    const double seconds = std::max({20.0, 10 * step_seconds_, (monotonic_seconds() - start) / 4});
    Retester(*this, expectations()).run(seconds, Deadline::in(kNoLimitSeconds));
    routes_.keep_confirmed(expectations());
    has_retested_ = has_retested_ || controller_.usable();
    if (controller_.usable()) listeners_.pass_ended();
    if (!any_worked || pass == settings_.passes || end.passed()) break;
  }
  listeners_.print(tally_.results());
}

// The first pass is never cut short by the time limit, so that every pair and size is seen.
bool StressRun::run_pass(int pass, Deadline end) {
  const int steps = settings_.floods ? static_cast<int>(settings_.sizes.size())
                                     : round_count(static_cast<int>(placement_.size()));
  bool any_worked = false;
  for (int step = 0; step < steps && controller_.usable() && (pass == 1 || !end.passed()); ++step) {
    listeners_.show(fmt::format("pass {}, {} {} of {}", pass, settings_.floods ? "size" : "round",
                                step + 1, steps));
    const int bytes = settings_.sizes[settings_.floods ? step : 0];
    const Samples samples = load(order_for(bytes, settings_.step_seconds), step);
    routes_.record_load(samples, bytes);
    listeners_.print(tally_.add_step(samples, bytes));
    any_worked = any_worked ||
                 std::any_of(samples.begin(), samples.end(), std::mem_fn(&Sample::is_complete));
    // On a dead fabric each further round would only wait.
    if (!any_worked && failed_.size() >= 2 * placement_.size()) break;
  }
  return any_worked;
}

bool StressRun::is_out(int rank) const {
  return controller_.is_lost(rank) || states_[rank].own_failures >= kFailuresToLeaveOut;
}

Samples StressRun::load(Order order, int round) {
  order.schedule = round_of(settings_, placement_.size(), round);
  for (const Match& match : order.schedule.matches()) {
    if (is_out(match.sender) || is_out(match.receiver) ||
        failed_.count({match.sender, match.receiver}) != 0) {
      order.schedule.skip.push_back(match.sender);
    }
  }
  const double start = monotonic_seconds();
  Samples samples = exchange_or_confirm_failure(order);
  step_seconds_ = monotonic_seconds() - start;
  slowest_MBps_ = 0;
  for (const Sample& sample : samples) {
    const double MBps = std::min(sample.receiver.bandwidth_MBps, sample.sender.bandwidth_MBps);
    slowest_MBps_ = least_measured(slowest_MBps_, MBps);
  }
  note_contacts(samples);
  return samples;
}

void StressRun::note_contacts(const Samples& samples) {
  for (const Sample& sample : samples) {
    RankState& one = states_[sample.match.sender];
    RankState& other = states_[sample.match.receiver];
    if (sample.is_complete()) {
      one = other = {true, 0};
      continue;
    }
    one.own_failures += other.last_worked ? 1 : 0;
    other.own_failures += one.last_worked ? 1 : 0;
    one.last_worked = other.last_worked = false;
  }
}

bool StressRun::can_retest(std::uint32_t pair) const {
  const TimingTable& table = routes_.table();
  return !routes_.is_confirmed(pair) && !is_out(table.endpoints[table.pairs[pair].src].rank) &&
         !is_out(table.endpoints[table.pairs[pair].dst].rank);
}

std::vector<RetestResult> StressRun::retest(const Retests& batch, bool /*is_long*/,
                                            Deadline /*deadline*/) {
  listeners_.show("retesting pairs alone");
  Order order = order_for(routes_.judged_bytes(),
                          std::min(settings_.step_seconds, kLongestStressRetestSeconds));
  for (const std::uint32_t pair : batch.pairs)
    append(order.schedule.listed, routes_.matches_of(pair));
  return routes_.record_retest(exchange_or_confirm_failure(order));
}

Order StressRun::order_for(int message_bytes, double seconds) const {
  Order order;
  order.experiment = experiment::Bounce{seconds, message_bytes};
  if (settings_.floods) order.experiment = experiment::Flood{seconds, message_bytes};
  // All that is in flight when the window ends has still to arrive.
  const double megabytes = (settings_.floods ? kMessagesInFlight : 1) * 1e-6 * message_bytes;
  const double drain_seconds = megabytes / (slowest_MBps_ > 0 ? slowest_MBps_ : 3);
  order.patience_seconds =
      std::min(kMostStressPatienceSeconds, kLeastStressPatienceSeconds + 3 * drain_seconds +
                                               1e-3 * static_cast<double>(placement_.size()));
  return order;
}

Samples StressRun::exchange(const Order& order) {
  Samples samples = controller_.run(order, Deadline::in(kNoLimitSeconds));
  samples.erase(std::remove_if(samples.begin(), samples.end(), std::mem_fn(&Sample::is_missed)),
                samples.end());
  tally_.add_faults(samples);
  return samples;
}

// Pairs that fail try again at once, with more patience and without the others' traffic.
Samples StressRun::exchange_or_confirm_failure(const Order& order) {
  Samples samples;
  Schedule doubtful;
  for (const Sample& sample : exchange(order)) {
    if (sample.is_complete()) {
      samples.push_back(sample);
    } else {
      doubtful.listed.push_back(sample.match);
    }
  }
  for (const Sample& sample :
       exchange({order.experiment, 1.5 * order.patience_seconds, doubtful})) {
    samples.push_back(sample);
    if (!sample.is_complete()) failed_.emplace(sample.match.sender, sample.match.receiver);
  }
  routes_.record_faults(samples);
  return samples;
}

// What a node did before it was cut off would make its failures look like faults of single pairs.
TimingTable StressRun::table() const {
  TimingTable table = routes_.table();
  const auto is_cut_off = [&](std::uint32_t endpoint) {
    return states_[table.endpoints[endpoint].rank].own_failures >= kFailuresToLeaveOut;
  };
  const auto is_stale = [&](const PairTiming& pair) {
    return pair.status == PairStatus::Ok && (is_cut_off(pair.src) || is_cut_off(pair.dst));
  };
  table.pairs.erase(std::remove_if(table.pairs.begin(), table.pairs.end(), is_stale),
                    table.pairs.end());
  return table;
}

bool StressRun::filled_links() const {
  return settings_.floods && routes_.judged_bytes() >= kLinkFillingBytes;
}

bool StressRun::is_undecided() const {
  if (has_retested_) return false;
  const Comparison comparison(routes_.table(), expectations());
  return !find_suspects(comparison, settings_.floods ? Symptom::LowBandwidth : Symptom::HighLatency)
              .empty();
}

}  // namespace fabric_diag

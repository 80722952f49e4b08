#include "measure/core/retester.hpp"

#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "diagnose/timings/suspects.hpp"

namespace fabric_diag {
namespace {

constexpr double kSettlingSeconds = 4;
constexpr int kMostWastedRetests = 6;
constexpr int kMostAbsences = 2;
constexpr std::size_t kWidestSureBatch = 16;
// The likeliest suspects come first. When this many batches of them were fine, the probe's own
// traffic has made the rest.
constexpr std::size_t kIdleBatchesToGiveUp = 30;

bool cannot_retest_all(const Comparison& comparison, std::size_t at_once, Deadline deadline) {
  constexpr double kBatchSeconds = 0.022;
  std::size_t poor = 0;
  for (std::uint32_t pair = 0; pair < comparison.table().pairs.size(); ++pair)
    poor += comparison.grade(pair, Symptom::LowBandwidth) >= Grade::Poor ? 1 : 0;
  return static_cast<double>(poor) * kBatchSeconds >
         static_cast<double>(at_once) * deadline.seconds_left();
}

// Batches grow while their pairs turn out fine, and shrink when they may be slowing each other.
std::size_t next_width(std::size_t width, const Retests& batch, std::size_t cleared) {
  const std::size_t size = batch.pairs.size();
  if (4 * cleared >= 3 * size) return size == width ? width + width / 2 : width;
  // Few pairs may have been all that there was to do, or had to be alone.
  if (size < std::min(width, kWidestSureBatch)) return width;
  return std::max<std::size_t>(batch.symptom == Symptom::HighLatency ? 4 : 2,
                               std::min(size, width) / 2);
}

}  // namespace

void Retester::run(double seconds, Deadline end) {
  const TimingTable& table = subject_.retested_table();
  const auto can_retest = [&](std::uint32_t index) {
    const auto tried = attempts_.find(index);
    return (tried == attempts_.end() || tried->second.wasted < kMostWastedRetests) &&
           subject_.can_retest(index);
  };
  // What a retest has failed to clear must be settled, so the last part is kept for that.
  const Deadline last_start = end.earlier_by(std::min(1.0, end.seconds_left() / 4)).or_in(seconds);
  const Deadline deadline = end.or_in(seconds + kSettlingSeconds);
  // An order lists its pairs, and goes to every node.
  const std::size_t widest = std::max<std::size_t>(16, 200'000 / table.endpoints.size());
  std::size_t second_looks = 0;
  std::size_t latencies_cleared = 0;
  std::size_t idle_batches = 0;
  bool is_closing = false;
  std::optional<Comparison> comparison(std::in_place, table, expect_);
  bool lacks_counts = false;
  for (std::size_t width = 6; subject_.goes_on() && !deadline.passed();) {
    const RetestScope scope = is_closing || last_start.passed()       ? RetestScope::Begun
                              : second_looks < table.endpoints.size() ? RetestScope::Borderline
                                                                      : RetestScope::Suspects;
    const Retests batch = next_retests(*comparison, std::min(width, widest), can_retest, scope);
    // The last retests may have raised what is normal, and so made new suspects.
    if (batch.pairs.empty() && std::exchange(lacks_counts, false)) {
      comparison.emplace(table, expect_);
      continue;
    }
    if (batch.pairs.empty() && renews_wasted_attempts()) continue;
    // The worst latencies come first. When that many were only noise, so are the rest.
    if (batch.pairs.empty() ||
        (batch.symptom == Symptom::HighLatency && latencies_cleared > 2 * table.endpoints.size())) {
      return;
    }
    second_looks += std::count_if(batch.pairs.begin(), batch.pairs.end(), [&](std::uint32_t pair) {
      return comparison->grade(pair, batch.symptom) == Grade::Normal &&
             comparison->share_of_normal(pair, batch.symptom) <= 1;
    });
    // A healthy connection that was starved of CPU can stay at two thirds through several short
    // streams. A long one rides that out, and gives the figure that is reported.
    const bool is_long =
        batch.symptom == Symptom::LowBandwidth &&
        table.pairs[batch.pairs.front()].retests + 1 == retests_to_confirm(batch.symptom);
    const std::vector<RetestResult> results = subject_.retest(batch, is_long, deadline);
    const std::size_t cleared = count(comparison.emplace(table, expect_), batch, results);
    lacks_counts = true;
    if (batch.symptom == Symptom::HighLatency) latencies_cleared += cleared;
    idle_batches += 2 * cleared > batch.pairs.size() ? 1 : 0;
    is_closing = is_closing ||
                 (idle_batches >= kIdleBatchesToGiveUp &&
                  cannot_retest_all(*comparison, std::max<std::size_t>(cleared, 4), last_start));
    width = next_width(width, batch, cleared);
  }
}

// A bad result counts against the fabric only if busy CPUs do not account for it.
bool Retester::is_credible(const Comparison& comparison, Symptom symptom,
                           const RetestResult& result, double last_MBps) {
  // Not for ever: a library that blocks in a call to a lost peer looks absent too.
  if (symptom == Symptom::NoContact)
    return !result.was_absent || attempts_[result.pair].wasted >= kMostAbsences;
  const double share = comparison.share_of_normal(result.pair, symptom);
  if (symptom == Symptom::HighLatency)
    return 1 - result.pings_preempted > kPoorLatencyFactor * share;
  // A rank that never got to wait for the link has measured its CPU.
  if (result.stream_busy > 0.8) return false;
  // A fast stream stands still with either rank, and any stream does with a whole virtual machine.
  if (share < kPoorBandwidthShare * (1 - result.stream_preempted)) return true;
  // It rides out most other absences, so its best of several tries is never this bad by chance.
  if (share < 0.35 * (1 - result.stream_preempted / 2)) return true;
  // Otherwise it must repeat, and pairs that had about as little CPU must have done far better.
  std::vector<float> shares;
  for (const SoundStream& sound : sound_streams_) {
    if (1.25 * sound.preempted > result.stream_preempted) shares.push_back(sound.share_of_normal);
  }
  return std::abs(result.bandwidth_MBps - last_MBps) < 0.05 * last_MBps &&
         4 * shares.size() >= sound_streams_.size() &&
         share < kPoorBandwidthShare * quantile(shares, 0.5);
}

// What takes the CPUs away often passes within a second.
bool Retester::renews_wasted_attempts() {
  bool has_renewed = false;
  for (auto& [pair, attempts] : attempts_) {
    if (renewals_left_ == 0 || attempts.wasted < kMostWastedRetests || !attempts.was_disturbed)
      continue;
    attempts.wasted = 0;
    --renewals_left_;
    has_renewed = true;
  }
  return has_renewed;
}

std::size_t Retester::count(const Comparison& comparison, const Retests& batch,
                            const std::vector<RetestResult>& results) {
  std::set<std::uint32_t> wasted(batch.pairs.begin(), batch.pairs.end());
  std::size_t cleared = 0;
  const auto is_bad = [&](const RetestResult& result) {
    return comparison.grade(result.pair, batch.symptom) >= Grade::Poor;
  };
  // A batch gets this wide only where most pairs are fine, so these have slowed each other.
  const bool was_crowded =
      batch.symptom == Symptom::LowBandwidth && results.size() > kWidestSureBatch &&
      static_cast<std::size_t>(std::count_if(results.begin(), results.end(), is_bad)) >
          results.size() / 4;
  for (const RetestResult& result : results) {
    const bool still_bad = is_bad(result);
    if (still_bad && was_crowded) {
      wasted.erase(result.pair);
      continue;
    }
    const bool newly_silent = batch.symptom != Symptom::NoContact &&
                              comparison.grade(result.pair, Symptom::NoContact) >= Grade::Poor;
    Attempts& attempts = attempts_[result.pair];
    const double last_MBps = std::exchange(attempts.last_MBps, result.bandwidth_MBps);
    if (batch.symptom == Symptom::LowBandwidth && !still_bad) {
      const double normal_MBps = comparison.group_of(result.pair).bandwidth_MBps;
      sound_streams_.push_back(
          {result.stream_preempted, static_cast<float>(result.bandwidth_MBps / normal_MBps)});
    }
    attempts.was_disturbed =
        !newly_silent && still_bad && !is_credible(comparison, batch.symptom, result, last_MBps);
    if (newly_silent || attempts.was_disturbed) continue;
    if (wasted.erase(result.pair) != 0 && !still_bad) ++cleared;
    PairTiming& pair = subject_.retested_table().pairs[result.pair];
    // What spoke for one symptom must not count for another.
    pair.retests = still_bad ? std::min(pair.retests + 1, UINT8_MAX) : 1;
    pair.worst_retest_MBps =
        least_measured(pair.worst_retest_MBps, static_cast<float>(result.bandwidth_MBps));
  }
  for (const std::uint32_t pair : wasted) ++attempts_[pair].wasted;
  return cleared;
}

}  // namespace fabric_diag

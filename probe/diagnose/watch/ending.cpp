#include "diagnose/watch/ending.hpp"

#include <algorithm>
#include <csignal>

namespace fabric_diag {
namespace {

// Slurm takes up to about this long to reach all of a step's nodes.
constexpr double kClearLeadSeconds = 0.5;
constexpr int kShellsSignalBase = 128;

int signal_in(const Departure& one) {
  if (one.exit == Exit::Signal) return one.code;
  return one.exit == Exit::Status && one.code > kShellsSignalBase ? one.code - kShellsSignalBase
                                                                  : 0;
}

bool was_ended(const Departure& one) {
  const int number = signal_in(one);
  return one.was_told_to_end || one.exit == Exit::Vanished || number == SIGTERM ||
         number == SIGKILL || number == SIGINT || number == SIGHUP;
}

}  // namespace

Ending ending_of(LastWords words) {
  std::vector<Departure>& all = words.departures;
  const auto is_beside_the_point = [&](const Departure& one) {
    return (one.exit == Exit::Vanished || one.exit == Exit::Unseen) &&
           one.seconds < words.last_progress - 2 * words.interval_seconds;
  };
  all.erase(std::remove_if(all.begin(), all.end(), is_beside_the_point), all.end());
  std::sort(all.begin(), all.end(),
            [](const Departure& a, const Departure& b) { return a.seconds < b.seconds; });
  Ending ending;
  const auto has_vanished = [](const Departure& one) { return one.exit == Exit::Vanished; };
  const auto vanished =
      static_cast<std::size_t>(std::count_if(all.begin(), all.end(), has_vanished));
  const bool any_failed = words.has_a_task_failed;
  const bool was_told_to_end =
      words.told_to_end &&
      (all.empty() || *words.told_to_end < all.front().seconds + kClearLeadSeconds);
  if (!any_failed && !words.told_to_end && vanished < words.nodes) {
    ending.outcome = vanished == all.size() ? StepOutcome::Completed : StepOutcome::Unknown;
    return ending;
  }
  ending.outcome = was_told_to_end ? StepOutcome::Terminated : StepOutcome::Unknown;
  if (all.empty() && any_failed && !was_told_to_end) ending.outcome = StepOutcome::Failed;
  if (all.empty()) return ending;

  const Departure& first = all.front();
  const double lead = (all.size() > 1 ? all[1].seconds : words.seconds) - first.seconds;
  const auto ends_alike = [&](const Departure& one) {
    return one.exit == first.exit && one.code == first.code;
  };
  const auto alike = static_cast<std::size_t>(std::count_if(all.begin(), all.end(), ends_alike));
  const bool is_alone = alike == 1 && first.exit != Exit::Vanished;
  const bool leads = lead >= kClearLeadSeconds;
  if (first.was_told_to_end || (was_ended(first) && !is_alone && !leads)) {
    if (any_failed) ending.outcome = StepOutcome::Terminated;
    return ending;
  }
  if (was_told_to_end) return ending;
  ending.outcome = StepOutcome::Failed;
  if (words.first_success.value_or(first.seconds) < first.seconds) return ending;
  ending.first = first;
  if (all.size() > 1) ending.lead_seconds = lead;
  // Tasks that all fail in the same way do so in any order.
  const bool all_fail_alike = first.exit == Exit::Status && alike == words.nodes;
  ending.stands_out = words.nodes > 1 && !all_fail_alike && (is_alone || leads);
  return ending;
}

}  // namespace fabric_diag

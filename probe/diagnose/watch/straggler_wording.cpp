#include "diagnose/watch/straggler_wording.hpp"

#include <fmt/core.h>

#include "diagnose/wording.hpp"

namespace fabric_diag {
namespace {

// An imbalance that has passed is a phase of the application, unless it took this much of the run.
constexpr double kLeastCostlyShare = 0.1;

std::string percent(float share) { return fmt::format("{:.0f}%", 100 * share); }

struct Explanation {
  std::string cause;
  std::string evidence;
  std::string advice;
  bool is_nodes_fault = false;
};

Explanation intruder_explanation(const CpuSample& cpus) {
  constexpr std::size_t kMostShownIds = 4;
  constexpr auto kOwners = name_list("of this job", "of yours", "of another user", "of the system");
  const Owner owner = cpus.intruders.empty() ? Owner::System : cpus.intruders.front().owner;
  Lines ids;
  std::size_t count = 0;
  for (const Intruder& one : cpus.intruders) {
    if (one.owner == owner && ++count <= kMostShownIds) ids.push_back(std::to_string(one.pid));
  }
  const bool is_own = owner == Owner::Job || owner == Owner::User;
  return {fmt::format("{} {} {} on its CPUs",
                      count == 1 ? "another process" : fmt::format("{} other processes", count),
                      kOwners.at(static_cast<std::size_t>(owner)), count == 1 ? "runs" : "run"),
          fmt::format("it waits for a CPU {} of the time; the busiest there: pid {}",
                      percent(cpus.delayed), join(ids, ", ")),
          is_own ? "end what is not needed there, or give it CPUs of its own"
                 : "ask your site what runs there",
          !is_own};
}

Explanation explanation_of(const StragglerFacts& facts, const StepInfo& step) {
  const CpuSample& cpus = facts.cpus;
  const std::string work = fmt::format("it computes {} of the time, and the others {}",
                                       percent(facts.own.working), percent(facts.others.working));
  switch (facts.hindrance) {
    case Hindrance::Intruder:
      return intruder_explanation(cpus);
    case Hindrance::Cgroup:
      return {"a cgroup's CPU quota holds it back",
              fmt::format("it is throttled {} of the time", percent(cpus.throttled)),
              "ask your site about cpu.max or cpu.cfs_quota_us there", true};
    case Hindrance::Heat:
      return {"its CPUs are throttled by heat",
              cpus.slowed_by_heat > 0 ? fmt::format("the kernel counts that for {} of the time",
                                                    percent(cpus.slowed_by_heat))
                                      : work,
              "ask your site to check its cooling", true};
    case Hindrance::SlowClock:
      return {fmt::format("its CPUs run at {:.0f} MHz, and the others' at {:.0f} MHz",
                          cpus.megahertz, facts.others_megahertz),
              work, "ask your site to check its cooling, power cap and governor", true};
    case Hindrance::Swap:
      return {"it is swapping", work, "ask for more memory, or put fewer ranks on a node"};
    case Hindrance::Starved:
      return {
          "it does not get the CPU that it wants",
          fmt::format("it waits for one {} of the time; a quota, or processes that are hidden from "
                      "you, would do that",
                      percent(facts.own.delayed)),
          "check that no two ranks are bound to one CPU, and ask your site what else runs there"};
    case Hindrance::Io:
      return {"it waits for I/O",
              fmt::format("it is blocked {} of the time", percent(facts.own.resting())),
              "look at what that rank reads and writes, and where"};
    case Hindrance::MoreWork:
      return {"it has more work", work,
              "balance the application's work; if it is balanced, try without that node"};
    default:
      return {"it computes alone, and no message passes",
              "that is a long serial phase, or an endless loop",
              fmt::format("`fabric-diag inspect --stacks {}` shows where it is", step.job.id)};
  }
}

}  // namespace

Finding straggler_finding(const Episode& episode, const Timeline& timeline, const StepInfo& step) {
  const StragglerFacts& facts = episode.straggler;
  const Hindrance cause = facts.hindrance;
  const Explanation why = explanation_of(facts, step);
  const int rank =
      cause == Hindrance::Intruder || cause == Hindrance::Cgroup ? facts.cpus.rank : facts.own.rank;
  const bool is_glance = step.kind == StepKind::Inspect;
  const bool was_a_phase =
      !is_glance && (cause == Hindrance::Alone
                         ? episode.is_over || timeline.ending.outcome == StepOutcome::Completed
                         : cause >= Hindrance::Io && episode.is_over &&
                               episode.seconds < kLeastCostlyShare * timeline.seconds);
  Finding finding = make_finding(
      FindingId::Straggler, was_a_phase ? Severity::Note : Severity::Warning, Layer::Application,
      fmt::format("the others wait for rank {} on {}: {}", rank, episode.nodes.front(), why.cause),
      {why.evidence}, why.advice);
  if (is_glance && cause >= Hindrance::Io)
    finding.evidence.emplace_back(
        "a short look cannot tell that from a passing phase, so look again");
  if (why.is_nodes_fault) finding.avoid = episode.nodes;
  return finding;
}

}  // namespace fabric_diag

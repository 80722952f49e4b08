// slow-collective, and the data-corruption of a collective
#include "diagnose/groups/collectives.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "diagnose/rules/rules.hpp"
#include "stack/collective_settings.hpp"

namespace fabric_diag {
namespace {

constexpr const char* kSweepAdvice = "try `fabric-diag sweep --tests collectives`";

std::string microseconds(double us) { return readable_number(us) + " us"; }

bool is_slower_by(const CollectiveTiming& timing, double factor) {
  // A call has its own cost, and copies and adds its data. On a fast fabric that takes the longest.
  constexpr double kCallOverheadUs = 20;
  constexpr double kBytesAddedInOneUs = 5000;
  return timing.status == TeamStatus::Timed &&
         timing.call_us >
             factor * (timing.plain_us + timing.bytes / kBytesAddedInOneUs) + kCallOverheadUs;
}

// Open MPI's own choice is at times linear: twice as many steps as ranks, where the best take log2.
bool is_beyond_any_algorithm(const CollectiveTiming& timing, int ranks) {
  const double linear = 2 * ranks / std::ceil(std::log2(std::max(ranks, 2)));
  return is_slower_by(timing, std::clamp(linear, 6.0, 30.0));
}

Finding slow_member_finding(const SlowMember& member) {
  return blaming(member.host,
                 make_finding(FindingId::SlowCollective, Severity::Warning, Layer::Mpi,
                              fmt::format("{} adds {} to an {} that takes {}", member.host,
                                          microseconds(member.in_pair_us - member.other_pair_us),
                                          collective_text(member.call, member.bytes),
                                          microseconds(member.all_nodes_us)),
                              {fmt::format("it and one other node take {}; two others take {}",
                                           microseconds(member.in_pair_us),
                                           microseconds(member.other_pair_us)),
                               "the times of its pairs do not account for that"},
                              "ask your site to check the node's load and its MPI installation"));
}

// Null if it was not tried.
const CollectiveTiming* timing_by_default(const CollectiveTests& tests,
                                          const CollectiveTiming& timing) {
  for (const CollectiveTiming& other : tests.timings_by_default) {
    if (other.call == timing.call && other.bytes == timing.bytes) return &other;
  }
  return nullptr;
}

bool cures(const CollectiveTiming& other, const CollectiveTiming& timing) {
  // Both ways, since the machine may have been quieter the second time.
  const bool is_faster = kNotableSlowdown * other.call_us < timing.call_us &&
                         kNotableSlowdown * other.slowdown() < timing.slowdown();
  return other.status == TeamStatus::Timed && (timing.has_failed() || is_faster);
}

std::string cure_advice(const CollectiveTests& tests, const std::vector<Setting>& forced,
                        const StackFacts& facts) {
  Lines steps;
  for (const Setting& setting : forced) {
    if (setting.variable != kHcollVariable) steps.push_back(setting.undo());
  }
  // It is on unless it is turned off.
  if (tests.defaults.count(kHcollVariable) != 0 &&
      (steps.empty() || facts.has_component("coll", "hcoll")))
    steps.push_back(fmt::format("export {}=0", kHcollVariable));
  return steps.empty() ? "take back the settings of the library's other collectives"
                       : join(steps, " and ");
}

Finding unexplained_finding(const CollectiveTests& tests, const CollectiveTiming& timing) {
  const std::string what =
      fmt::format("{} on {} ranks", collective_text(timing.call, timing.bytes), tests.ranks);
  if (timing.status == TeamStatus::Timed) {
    return make_finding(FindingId::SlowCollective, Severity::Warning, Layer::Mpi,
                        fmt::format("{} takes {}; the pairs predict {}", what,
                                    microseconds(timing.call_us), microseconds(timing.plain_us)),
                        {"no one node was found to be why"}, kSweepAdvice);
  }
  if (timing.status == TeamStatus::WrongResult) {
    return make_finding(FindingId::DataCorruption, Severity::Fault, Layer::Mpi,
                        what + " gives wrong results", {"plain messages arrive unchanged"},
                        "distrust results from this MPI, and send this report to your site");
  }
  const char* const ending = timing.status == TeamStatus::Hangs ? "hangs" : "fails";
  if (timing.failed_in == TeamStage::Communicator) {
    return make_finding(FindingId::SlowCollective, Severity::Fault, Layer::Mpi,
                        fmt::format("making a communicator of {} ranks {}", tests.ranks, ending),
                        {"that takes the library's own collectives; each pair works"},
                        kSweepAdvice);
  }
  if (timing.failed_in == TeamStage::PlainMessages) {
    return make_finding(FindingId::SlowCollective, Severity::Fault, Layer::Transport,
                        fmt::format("the traffic of {} {}", what, ending),
                        {"it does so as plain messages too, although each pair works alone"},
                        "probe again; if it stays so, send this report to your site");
  }
  return make_finding(FindingId::SlowCollective, Severity::Fault, Layer::Mpi,
                      fmt::format("{} {}", what, ending),
                      {"the same traffic passes as plain messages"}, kSweepAdvice);
}

std::optional<Finding> judge_collective(const CollectiveTests& tests,
                                        const CollectiveTiming& timing, const NodeSnapshot& node,
                                        const StackFacts& facts) {
  if (!timing.has_failed() && !may_be_the_settings(tests, timing, node)) return std::nullopt;
  const std::vector<Setting> forced = forced_collective_settings(node, timing.call);
  const CollectiveTiming* tried = timing_by_default(tests, timing);
  const CollectiveTiming* cure = tried != nullptr && cures(*tried, timing) ? tried : nullptr;
  const bool is_slow = is_slower_by(timing, 2 * kNotableSlowdown);
  if (!timing.has_failed() && cure == nullptr && !is_slow) return std::nullopt;

  Finding finding = unexplained_finding(tests, timing);
  const bool is_forced_and_untried = !forced.empty() && tried == nullptr;
  if (!timing.has_failed() && cure == nullptr && !is_forced_and_untried &&
      !is_beyond_any_algorithm(timing, tests.ranks))
    finding.severity = Severity::Note;
  if (cure == nullptr && tried != nullptr) {
    finding.evidence.emplace_back("the library's default settings did not cure it");
    return finding;
  }
  if (timing.status == TeamStatus::Timed && (cure != nullptr || !forced.empty()))
    finding.evidence.clear();
  for (const Setting& setting : forced)
    finding.evidence.push_back("its algorithm is chosen by " + setting.text());
  if (finding.evidence.empty())
    finding.evidence.emplace_back("an offload to the adapters or switches is why");
  if (forced.size() == 1) finding.setting = forced.front().key;
  if (cure != nullptr) {
    if (timing.status == TeamStatus::Timed) {
      finding.summary = fmt::format(
          "{} on {} ranks takes {:.1f} times as long as with the library's defaults",
          collective_text(timing.call, timing.bytes), tests.ranks, timing.call_us / cure->call_us);
    }
    finding.advice = fmt::format("{}; the probe saw it take {} that way",
                                 cure_advice(tests, forced, facts), microseconds(cure->call_us));
  }
  return finding;
}

}  // namespace

bool may_be_the_settings(const CollectiveTests& tests, const CollectiveTiming& timing,
                         const NodeSnapshot& node) {
  if (timing.has_failed()) return timing.failed_in != TeamStage::PlainMessages;
  if (timing.status != TeamStatus::Timed || !tests.slow_members.empty()) return false;
  return is_slower_by(timing, 2 * kNotableSlowdown) ||
         !forced_collective_settings(node, timing.call).empty();
}

Findings judge_collectives(const Case& job) {
  const CollectiveTests* tests = collectives_of(job.evidence);
  if (tests == nullptr || job.evidence.probe->nodes.empty() || job.nodes.empty()) return {};
  Findings findings;
  for (const SlowMember& member : tests->slow_members)
    findings.push_back(slow_member_finding(member));
  // The graver of a call's sizes speaks for both, and else the larger.
  std::map<CollectiveCall, Finding> by_call;
  for (const CollectiveTiming& timing : tests->timings) {
    const auto finding = judge_collective(*tests, timing, job.evidence.probe->nodes.front(),
                                          *job.nodes.front().facts);
    if (finding && finding->severity >= by_call[timing.call].severity)
      by_call[timing.call] = *finding;
  }
  for (auto& [call, finding] : by_call) findings.push_back(std::move(finding));
  return findings;
}

}  // namespace fabric_diag

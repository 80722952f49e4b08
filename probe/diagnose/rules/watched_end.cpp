// rank-lost at a watched step's end, and watch-partial
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "diagnose/rules/rules.hpp"
#include "support/text.hpp"
#include "support/utc.hpp"

namespace fabric_diag {
namespace {

std::string departure_text(const Departure& first) {
  switch (first.exit) {
    case Exit::Status:
      return fmt::format("rank {} exited with status {}", first.rank, first.code);
    case Exit::Signal:
      return fmt::format("rank {} died of signal {} ({})", first.rank, first.code,
                         to_lower(::strsignal(first.code)));
    case Exit::Unseen:
      return fmt::format("rank {} ended", first.rank);
    default:
      return "the step's processes there vanished";
  }
}

Finding first_to_go(const Ending& ending, const Departure& first) {
  Finding finding = make_finding(
      FindingId::RankLost, ending.stands_out ? Severity::Warning : Severity::Note,
      Layer::Application,
      fmt::format("{} went first, {} into the step: {}", first.host, duration_text(first.seconds),
                  departure_text(first)),
      {},
      first.exit == Exit::Vanished
          ? "ask your site to look at that node's logs"
          : "read that rank's last output; the errors of the others may only follow from it");
  if (ending.lead_seconds) {
    finding.evidence.push_back(
        fmt::format("the next node followed {} later{}", duration_text(*ending.lead_seconds),
                    ending.stands_out ? "" : " and in the same way, so the order may be chance"));
  }
  if (first.exit == Exit::Signal && first.code == SIGKILL) {
    finding.evidence.emplace_back("the kernel sends that signal when memory runs out");
  }
  finding.nodes = {first.host};
  finding.began = first.seconds;
  return finding;
}

}  // namespace

Findings judge_ending(const Case& job) {
  if (!job.evidence.timeline) return {};
  const Timeline& timeline = *job.evidence.timeline;
  const Ending& ending = timeline.ending;
  Findings found;
  if (ending.first && timeline.nodes.size() > 1)
    found.push_back(first_to_go(ending, *ending.first));
  const auto has_said_so = [&](const Episode& one) {
    return !one.is_over && (one.kind == EpisodeKind::Standstill || one.nodes == ending.nodes);
  };
  if (ending.still_seconds == 0 || (timeline.is_blind && ending.nodes.empty()) ||
      std::any_of(timeline.episodes.begin(), timeline.episodes.end(), has_said_so))
    return found;
  Finding& last = found.emplace_back(make_finding(
      ending.nodes.empty() ? FindingId::JobStuck : FindingId::Straggler, Severity::Note,
      Layer::Application,
      fmt::format("for the step's last {}, {}", duration_text(ending.still_seconds),
                  ending.nodes.empty() ? "no rank computed and no message passed"
                                       : "the others waited for " + host_text(ending.nodes)),
      {}, "if it hung, a lower `stall` has it inspected in time"));
  last.nodes = ending.nodes;
  last.began = timeline.seconds - ending.still_seconds;
  return found;
}

Findings note_partial_watch(const Case& job) {
  if (!job.evidence.timeline || job.evidence.step.kind == StepKind::Inspect) return {};
  const Timeline& timeline = *job.evidence.timeline;
  Findings notes;
  const auto note = [&](std::string summary, std::string advice) -> Finding& {
    return notes.emplace_back(
        make_note(FindingId::WatchPartial, std::move(summary), {}, std::move(advice)));
  };
  if (!timeline.problem.empty()) {
    note("the step is not watched: " + timeline.problem, "`fabric-diag inspect` looks at it once");
  } else if (!timeline.failed_nodes.empty()) {
    note(host_text(timeline.failed_nodes) + " could not be watched, or not to the end",
         "a node must reach srun's machine over TCP, its `fabric-diag watch-node` must run, and "
         "its tasks must keep Slurm's variables and be readable by you")
        .nodes = timeline.failed_nodes;
  }
  if (timeline.is_blind) {
    note(
        "here a rank that spins in MPI looks like one that gets on, so a hang or a straggler may "
        "go unnoticed",
        "that needs kernel.perf_event_paranoid at 2 or less, an MPI that is a shared library, "
        "the kernel's tcp_diag, and RDMA ports that show their counters");
  }
  if (timeline.episodes_left_out > 0) {
    note(counted(timeline.episodes_left_out, "further event") + " found no room in the report",
         "mend the first ones, and run again");
  }
  return notes;
}

}  // namespace fabric_diag

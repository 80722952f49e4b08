#include "report/timeline.hpp"

#include <fmt/core.h>

#include "model/chart_cell.hpp"
#include "report/printable.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"
#include "support/utc.hpp"

namespace fabric_diag {
namespace {

bool is_watched(const Evidence& evidence) {
  return evidence.timeline && evidence.step.kind != StepKind::Inspect;
}

std::string outcome_words(const Ending& ending) {
  switch (ending.outcome) {
    case StepOutcome::Completed:
      return "it completed";
    case StepOutcome::Failed:
      return "it failed";
    case StepOutcome::Terminated:
      return std::string("it was cancelled or reached its time limit") +
             (ending.first ? "" : ", and no node went first");
    case StepOutcome::Unknown:
      return "it has ended";
    default:
      return "";
  }
}

// The sanitizer leaves no name.
std::string intruders_phrase(const Timeline& timeline) {
  Lines lines;
  for (const Episode& episode : timeline.episodes) {
    Lines named;
    for (const Intruder& one : episode.straggler.cpus.intruders) {
      if (!one.name.empty())
        named.push_back(
            fmt::format("{} (pid {}, {:.0f}% of a CPU)", one.name, one.pid, 100 * one.cpus));
    }
    if (!named.empty()) lines.push_back(brief_hosts(episode.nodes) + ": " + join(named, ", "));
  }
  return join(lines, "\n");
}

}  // namespace

std::string watch_phrase(const Evidence& evidence) {
  if (!evidence.step.request.watch) return "";
  if (!evidence.timeline) return "watching";
  const Timeline& timeline = *evidence.timeline;
  if (!timeline.problem.empty()) return "not watched";
  return join_filled({timeline.seconds > 0 ? "watched for " + duration_text(timeline.seconds) : "",
                      outcome_words(timeline.ending)},
                     "; ");
}

Properties watch_facts(const Evidence& evidence) {
  if (!evidence.timeline) return {};
  const Timeline& timeline = *evidence.timeline;
  Properties facts;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) facts.push_back({name, {{value, {}}}});
  };
  add("other processes", intruders_phrase(timeline));
  if (!is_watched(evidence)) return facts;
  add("watched", fmt::format("for {} from {}, every {:g} s", duration_text(timeline.seconds),
                             utc_text(timeline.began), timeline.interval_seconds));
  add("end", timeline.ending.outcome == StepOutcome::Running ? "not seen yet"
                                                             : outcome_words(timeline.ending));
  if (timeline.ending.first) add("went first", timeline.ending.first->host);
  if (!timeline.failed_nodes.empty()) add("not watched", brief_hosts(timeline.failed_nodes));
  if (has_chart(evidence)) add("the last minutes", kTimelineFile);
  return facts;
}

bool has_chart(const Evidence& evidence) {
  return is_watched(evidence) && evidence.timeline->seconds > 0;
}

std::string render_timeline(const Timeline& timeline) {
  const Chart& chart = timeline.recent;
  std::string table = "node\tseconds\ttraffic_MBps\twaiting\terrors\n";
  for (std::size_t node = 0; node < std::min(chart.cells.size(), timeline.nodes.size()); ++node) {
    const std::string name = table_cell(timeline.nodes[node]);
    for (std::size_t column = 0; column < cell_count(chart.cells[node]); ++column) {
      const auto cell = cell_at(chart.cells[node], column);
      if (!cell) continue;
      table += fmt::format("{}\t{:.0f}\t{:.3f}\t{:.2f}\t{:.0f}\n", name,
                           chart.began + static_cast<double>(column + 1) * chart.column_seconds,
                           cell->traffic / 1e6, cell->waiting, cell->errors);
    }
  }
  return table;
}

}  // namespace fabric_diag

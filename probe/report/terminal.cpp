// The verdict on standard error: the answer first, then the evidence, then the next step.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <set>

#include "report/inspection.hpp"
#include "report/printable.hpp"
#include "report/render.hpp"
#include "report/team_tests.hpp"
#include "report/wording.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kMostVerdictLines = 15;
constexpr std::size_t kLongestVerdictLine = 400;

std::string painted(std::string_view text, Verdict tone, const VerdictStyle& style) {
  if (!style.colour) return std::string(text);
  const int colour = tone == Verdict::Ok ? 32 : tone == Verdict::Fault ? 31 : 33;
  return fmt::format("\x1b[1;{}m{}\x1b[0m", colour, text);
}

std::string terminal_line(std::string_view text) {
  return clipped(printable_line(text), kLongestVerdictLine);
}

bool explains_incomplete(FindingId id) {
  switch (id) {
    case FindingId::Congestion:
    case FindingId::PartialCoverage:
    case FindingId::StartupHang:
    case FindingId::StartupFailure:
    case FindingId::LauncherMismatch:
    case FindingId::RankLost:
    case FindingId::ProbeNotRun:
    case FindingId::SnapshotMissing:
    case FindingId::AdaptersUntested:
    case FindingId::EnvironmentDiffers:
      return true;
    default:
      return false;
  }
}

std::string first_line(const Report& report, const VerdictStyle& style) {
  const Diagnosis& diagnosis = report.diagnosis;
  std::vector<std::string> facts{circumstances(report)};
  if (diagnosis.verdict == Verdict::Ok) {
    facts.push_back(framed(
        "median ", speed_phrase(diagnosis.median_bandwidth_MBps, diagnosis.median_latency_us)));
  }
  const auto noted = [&](FindingId id) {
    return std::any_of(diagnosis.findings.begin(), diagnosis.findings.end(),
                       [id](const Finding& finding) { return finding.id == id; });
  };
  if (noted(FindingId::NothingToCompare)) facts.emplace_back("nothing to compare with");
  if (noted(FindingId::PartialCoverage)) facts.emplace_back("partial coverage");
  return fmt::format("fabric-diag: {} on {} ({})",
                     painted(verdict_word(diagnosis.verdict), diagnosis.verdict, style),
                     counted(reported_nodes(report.evidence).size(), "node"),
                     terminal_line(join_filled(facts, "; ")));
}

// A finding, and how much of it there is room for.
struct Excerpt {
  const Finding* finding = nullptr;
  bool advice = false;
  std::size_t evidence_lines = 0;
};

struct Selection {
  std::vector<Excerpt> shown;
  std::map<FindingId, std::size_t> left_out;
};

// The first finding of each id comes before any second one, so a crowd hides nothing different.
Selection select_findings(const Diagnosis& diagnosis, std::size_t room) {
  std::vector<const Finding*> wanted;
  std::set<FindingId> ids;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity != Severity::Note || finding.id == FindingId::InspectionPartial ||
        finding.id == FindingId::CallFailure || finding.id == FindingId::WatchPartial ||
        finding.began ||
        (diagnosis.verdict == Verdict::Incomplete && explains_incomplete(finding.id))) {
      wanted.push_back(&finding);
      ids.insert(finding.id);
    }
  }
  const std::size_t most =
      wanted.size() < room ? wanted.size() : std::clamp(ids.size(), room / 2, room - 2);
  std::size_t repeats = most - std::min(most, ids.size());
  Selection selection;
  for (const Finding* finding : wanted) {
    const bool is_first = ids.erase(finding->id) != 0;
    if (selection.shown.size() < most && (is_first || repeats > 0)) {
      selection.shown.push_back({finding});
      if (!is_first) --repeats;
    } else {
      ++selection.left_out[finding->id];
    }
  }
  return selection;
}

// Each finding's advice, then their evidence a line at a time.
void share_lines(std::vector<Excerpt>& shown, std::size_t spare) {
  std::set<std::string_view> given{""};
  for (Excerpt& excerpt : shown) {
    excerpt.advice = spare > 0 && given.insert(excerpt.finding->advice).second;
    if (excerpt.advice) --spare;
  }
  for (std::size_t line = 0; line < kMostVerdictLines; ++line) {
    for (Excerpt& excerpt : shown) {
      if (spare == 0 || line >= excerpt.finding->evidence.size()) continue;
      ++excerpt.evidence_lines;
      --spare;
    }
  }
}

std::string summary_with_place(const Finding& finding, std::size_t node_count) {
  const std::string summary = terminal_line(finding.summary);
  const bool says_where = finding.nodes.empty() || finding.nodes.size() == node_count ||
                          contains(summary, finding.nodes.front()) ||
                          contains(summary, fold_hosts(finding.nodes));
  return summary + (says_where ? "" : framed(" (", printable_line(finding_hosts(finding)), ")"));
}

std::string finding_lines(const Report& report, const Diagnosis& diagnosis, std::size_t room,
                          const VerdictStyle& style) {
  auto [shown, left_out] = select_findings(diagnosis, room);
  share_lines(shown, room - shown.size() - (left_out.empty() ? 0 : 1));
  std::size_t width = 0;
  for (const Excerpt& excerpt : shown) width = std::max(width, name_of(excerpt.finding->id).size());

  const std::size_t node_count = reported_nodes(report.evidence).size();
  std::string text;
  const auto add_detail = [&](std::string_view detail) {
    text += fmt::format("  {:{}}  {}\n", "", width, terminal_line(detail));
  };
  for (const auto& [finding, advice, evidence_lines] : shown) {
    const std::string_view id = name_of(finding->id);
    const Verdict tone = finding->severity == Severity::Fault ? Verdict::Fault : Verdict::Warning;
    text +=
        fmt::format("  {}{}  {}\n", painted(id, tone, style), std::string(width - id.size(), ' '),
                    summary_with_place(*finding, node_count));
    for (std::size_t i = 0; i < evidence_lines; ++i) add_detail(finding->evidence[i]);
    if (advice) add_detail(finding->advice);
  }
  std::vector<std::string> counts;
  counts.reserve(left_out.size());
  for (const auto& [id, count] : left_out) {
    counts.push_back(fmt::format("{} {}", count, name_of(id)));
  }
  return text + framed("  and more in the report: ", join(counts, ", "), "\n");
}

// Someone who inspects a job wants to know what it is doing, whatever the verdict.
std::string activity_lines(const Report& report) {
  constexpr std::size_t kMostPathLines = 3;
  const auto& activity = report.diagnosis.activity;
  if (!activity || !report.evidence.inspection || activity->groups.empty()) return "";
  std::vector<std::string> lines{fmt::format("{}: {}", name_of(activity->kind), activity->reason),
                                 groups_phrase(*activity)};
  for (const std::string& path : call_path_lines(*report.evidence.inspection, kMostPathLines)) {
    lines.push_back("  " + path);
  }
  std::string text;
  for (const std::string& line : lines) text += "  " + terminal_line(line) + "\n";
  return text;
}

// Someone who has chosen more tests wants their figures, whatever the verdict.
std::string figure_lines(const Report& report) {
  std::string text;
  for (const FigureLine& line : team_figures(report.evidence, false))
    text += fmt::format("  {}: {}\n", line.label, line.text);
  return text;
}

std::string one_line(const Report& report, const VerdictStyle& style) {
  return first_line(report, style) + framed("; report: ", printable_line(style.report_path)) + "\n";
}

// `shown` has the findings to print.
std::string in_full(const Report& report, const Diagnosis& shown, const std::string& activity,
                    const VerdictStyle& style) {
  const std::string path = printable_line(style.report_path);
  const std::string ending =
      framed("  to avoid these nodes: ", printable_line(exclude_option(report.diagnosis)), "\n") +
      framed("  report: ", path, "\n");
  const auto ending_lines =
      static_cast<std::size_t>(std::count(ending.begin(), ending.end(), '\n') +
                               std::count(activity.begin(), activity.end(), '\n'));
  std::string body = finding_lines(report, shown, kMostVerdictLines - 1 - ending_lines, style);
  if (body.empty() && report.evidence.probe) {
    body = framed("  ", terminal_line(report.evidence.probe->problem), "\n");
  }
  return first_line(report, style) + "\n" + activity + body + ending;
}

}  // namespace

std::string render_verdict(const Report& report, const VerdictStyle& style) {
  const std::string activity = activity_lines(report) + figure_lines(report);
  if (report.diagnosis.verdict == Verdict::Ok && activity.empty()) return one_line(report, style);
  return in_full(report, report.diagnosis, activity, style);
}

std::string render_news(const Report& report, const Findings& news, const VerdictStyle& style) {
  if (news.empty()) return one_line(report, style);
  Diagnosis shown;
  shown.findings = news;
  return in_full(report, shown,
                 std::any_of(news.begin(), news.end(), std::mem_fn(&Finding::is_standstill))
                     ? activity_lines(report)
                     : "",
                 style);
}

bool wants_colour(int fd) {
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(fd) == 1 && (no_colour == nullptr || *no_colour == '\0');
}

}  // namespace fabric_diag

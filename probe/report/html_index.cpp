// The index.html of a job with several steps.
#include <algorithm>
#include <map>

#include "report/html.hpp"
#include "report/render.hpp"
#include "report/wording.hpp"
#include "store/later_steps.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::array kWorstFirst = {Verdict::Fault, Verdict::Warning, Verdict::Incomplete,
                                    Verdict::Ok};

Html index_row(const IndexEntry& entry) {
  std::vector<std::string> ids;
  ids.reserve(entry.problems.size());
  for (const FindingId id : entry.problems) ids.emplace_back(name_of(id));
  return html(
      "<tr class={0}><td><a href=\"step-{1}/report.html\">step {1}</a></td>"
      "<td><span class=badge>{2}</span></td><td>{3}{4}</td><td><code>{5}</code></td>"
      "<td><time>{6}</time></td></tr>\n",
      name_of(entry.verdict), entry.step, verdict_word(entry.verdict),
      html_if_any("<b>{}</b><br>", join(ids, ", ")), entry.headline,
      entry.program.substr(entry.program.rfind('/') + 1), entry.started);
}

}  // namespace

IndexEntry index_entry(const Report& report) {
  const StepInfo& step = report.evidence.step;
  std::vector<FindingId> problems;
  for (const Finding& finding : report.diagnosis.findings) {
    if (finding.severity != Severity::Note &&
        std::find(problems.begin(), problems.end(), finding.id) == problems.end()) {
      problems.push_back(finding.id);
    }
  }
  const std::string headline = fmt::format(
      "{} ({})", counted(reported_nodes(report.evidence).size(), "node"), circumstances(report));
  return {step.job.id, step.id, step.started, step.program, report.diagnosis.verdict,
          headline,    problems};
}

void add_to_index(std::vector<IndexEntry>& entries, IndexEntry entry) {
  const auto is_same = [&](const IndexEntry& old) { return old.step == entry.step; };
  entries.erase(std::remove_if(entries.begin(), entries.end(), is_same), entries.end());
  if (entries.size() >= kMostIndexEntries) {
    const auto mildness = [](const IndexEntry& one) {
      return std::find(kWorstFirst.begin(), kWorstFirst.end(), one.verdict);
    };
    entries.erase(
        std::max_element(entries.begin(), entries.end(),
                         [&](const auto& a, const auto& b) { return mildness(a) < mildness(b); }));
  }
  entries.push_back(std::move(entry));
}

std::string render_index(std::vector<IndexEntry> entries, bool has_later_steps) {
  std::sort(entries.begin(), entries.end(),
            [](const auto& a, const auto& b) { return host_before(a.step, b.step); });
  Html rows;
  std::map<Verdict, std::size_t> counts;
  for (const IndexEntry& entry : entries) {
    rows += index_row(entry);
    ++counts[entry.verdict];
  }
  Verdict worst = Verdict::Incomplete;
  std::vector<std::string> tally;
  for (const Verdict verdict : kWorstFirst) {
    if (counts[verdict] == 0) continue;
    if (tally.empty()) worst = verdict;
    tally.push_back(fmt::format("{} {}", counts[verdict], name_of(verdict)));
  }
  const std::string job = "Job" + framed(" ", entries.empty() ? "" : entries.front().job);
  Html body = html("<div class=masthead><b>fabric-diag</b></div>\n");
  body += html_heading(name_of(worst), verdict_word(worst), job,
                       counted(entries.size(), "step") + framed(": ", join(tally, ", ")));
  body += html_card("", html_if_any("<table class=steps>\n{}</table>", rows));
  if (entries.size() == kMostIndexEntries) {
    body +=
        html("<p>This page holds {} steps: the worst, then the latest.</p>\n", kMostIndexEntries);
  }
  if (has_later_steps) {
    body += html(
        "<p>Later steps are listed in <a href={0}>{0}</a>. One that was like an earlier step has "
        "no folder, and its line names that step.</p>\n",
        kLaterStepsFile);
  }
  return html_page(job + " - fabric-diag", body);
}

}  // namespace fabric_diag

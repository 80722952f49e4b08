#include "workflows/step_reporter.hpp"

#include <fmt/core.h>

#include "step/terminal.hpp"
#include "support/text.hpp"
#include "workflows/likeness.hpp"
#include "workflows/shared_probe.hpp"

namespace fabric_diag {
namespace {

// A step has one verdict, unless later evidence finds something new or completes it.
bool says_more(const Report& report, const Diagnosis& before) {
  // What mpirun's daemons add to the probe's snapshots is not about the application.
  const Evidence& evidence = report.evidence;
  if (evidence.step.kind == StepKind::Mpirun && evidence.probe && !evidence.probe->nodes.empty()) {
    return false;
  }
  const Diagnosis& now = report.diagnosis;
  return now.verdict != before.verdict ||
         std::any_of(now.findings.begin(), now.findings.end(), [&](const Finding& finding) {
           return finding.severity != Severity::Note &&
                  std::none_of(before.findings.begin(), before.findings.end(),
                               [&](const Finding& old) { return old.id == finding.id; });
         });
}

bool has_report(const JobFolder& folder, const std::string& step) {
  return folder.files().exists(folder.public_step(step) / "report.json") &&
         folder.files().exists(folder.private_step(step) / "step.json");
}

// "" if there is none, or if the user has removed its folders since.
std::string step_recorded_in(const JobFolder& folder, const Path& likeness) {
  const auto step = folder.find<std::string>(likeness);
  return step && has_report(folder, *step) ? *step : "";
}

}  // namespace

void StepReporter::report() {
  const Path likeness = judge_and_publish(false);
  if (step_recorded_in(folder_, likeness).empty()) folder_.save(likeness, id_);
}

void StepReporter::report_so_far() { judge_and_publish(false); }

void StepReporter::report_news() { judge_and_publish(true); }

std::optional<Announcement> StepReporter::news_in(const Report& report) {
  const auto& timeline = report.evidence.timeline;
  Findings news;
  for (const Finding& finding : report.diagnosis.findings) {
    // Another hang, or another cause of waiting, is news again.
    const std::string subject = fmt::format(
        "{} {} {} {}", name_of(finding.id), join(finding.nodes, ","), finding.device,
        finding.is_standstill() || finding.id == FindingId::Straggler ? finding.began.value_or(0)
                                                                      : 0);
    const auto [told, is_new] = told_.try_emplace(subject, finding.severity);
    const bool is_graver = finding.severity > told->second;
    told->second = std::max(told->second, finding.severity);
    const bool is_of_run = finding.began || finding.id == FindingId::WatchPartial;
    if (is_graver || (is_new && is_of_run && (finding.severity != Severity::Note || !is_quiet_)))
      news.push_back(finding);
  }
  const StepOutcome outcome = timeline ? timeline->ending.outcome : StepOutcome::Running;
  const bool ends_early =
      (outcome == StepOutcome::Failed || outcome == StepOutcome::Terminated) && announced_;
  if (news.empty() && (!ends_early || is_quiet_)) return std::nullopt;
  return Announcement(folder_, report, news);
}

Path StepReporter::judge_and_publish(bool only_news) {
  Report report = judge(folder_.load_evidence(id_));
  const StepInfo& step = report.evidence.step;
  is_later_ = is_later_step(id_, step.config);
  is_quiet_ = step.request.quiet;
  Path likeness = folder_.shared_file(Shared::Likeness, step_likeness(report));
  const std::string earlier = step_recorded_in(folder_, likeness);
  // A report that somebody may have been sent to is never taken back.
  const bool repeats = is_later_ && !earlier.empty() && !has_report(folder_, id_);
  entry_ = {id_, step.started, report.diagnosis.verdict, repeats ? earlier : id_};
  const Announcement verdict(folder_, report, entry_.reported_in);
  withheld_verdict_ = repeats ? std::optional(verdict) : std::nullopt;
  if (repeats) return likeness;

  // Evidence that has been lost with the disk does not make a second verdict.
  const bool is_news =
      !announced_ || (!folder_.files().is_lost() && says_more(report, *announced_));
  const bool has_told_of_run =
      announced_ && std::any_of(announced_->findings.begin(), announced_->findings.end(),
                                [](const Finding& one) { return one.began; });
  const std::optional<Announcement> news = news_in(report);
  announced_ = report.diagnosis;
  keep_probe_of(folder_, step);
  publish(folder_, std::move(report));
  if (only_news || has_told_of_run) {
    if (news) news->make();
  } else if (is_news) {
    verdict.make();
  }
  return likeness;
}

void StepReporter::finish() {
  if (!is_later_) return;
  const bool is_first = list_later_step(folder_, entry_);
  if (entry_.reported_in != id_) folder_.remove_step(id_);
  if (is_first && !is_quiet_) {
    tell_user(fmt::format(
        "fabric-diag: from now on, a step that is like an earlier one is only listed in {}\n",
        (folder_.public_folder().filename() / kLaterStepsFile).string()));
  }
}

void StepReporter::finish_refused() {
  if (withheld_verdict_) withheld_verdict_->make();
  finish();
}

}  // namespace fabric_diag

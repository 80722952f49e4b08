#include "launch/step_reporter.hpp"

#include <fmt/core.h>

#include "launch/likeness.hpp"
#include "launch/publishing.hpp"
#include "launch/terminal.hpp"
#include "store/codec.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool says_more(const Diagnosis& now, const Diagnosis& before) {
  return now.verdict != before.verdict ||
         std::any_of(now.findings.begin(), now.findings.end(), [&](const Finding& finding) {
           return finding.severity != Severity::Note &&
                  std::none_of(before.findings.begin(), before.findings.end(),
                               [&](const Finding& old) { return old.id == finding.id; });
         });
}

bool has_report(const JobFolder& folder, const std::string& step) {
  return path_exists(folder.public_step(step) / "report.json") &&
         path_exists(folder.private_step(step) / "step.json");
}

// "" if there is none, or if the user has removed its folders since.
std::string step_recorded_in(const JobFolder& folder, const Path& likeness) {
  if (!path_exists(likeness)) return "";
  const auto step = load<std::string>(likeness);
  return has_report(folder, step) ? step : "";
}

}  // namespace

void StepReporter::report() {
  const Path likeness = judge_and_publish();
  if (step_recorded_in(folder_, likeness).empty()) save(likeness, id_);
}

void StepReporter::report_so_far() { judge_and_publish(); }

Path StepReporter::judge_and_publish() {
  Report report = judge(folder_.load_evidence(id_));
  const StepInfo& step = report.evidence.step;
  is_later_ = parse_unsigned(id_).value_or(0) >= step.config.policy.full_steps;
  is_quiet_ = step.request.quiet;
  Path likeness = folder_.shared_file(Shared::Likeness, step_likeness(report));
  const std::string earlier = step_recorded_in(folder_, likeness);
  // A report that somebody may have been sent to is never taken back.
  const bool repeats = is_later_ && !earlier.empty() && !has_report(folder_, id_);
  entry_ = {id_, step.started, report.diagnosis.verdict, repeats ? earlier : id_};
  std::string verdict = announcement(folder_, report, entry_.reported_in);
  withheld_verdict_ = repeats ? verdict : "";
  if (repeats) return likeness;

  if (announced_ && !says_more(report.diagnosis, *announced_)) verdict.clear();
  announced_ = report.diagnosis;
  try {
    publish(folder_, std::move(report));
  } catch (const std::exception&) {
    // A full disk must not hide what was found.
    const bool found = entry_.verdict == Verdict::Fault || entry_.verdict == Verdict::Warning;
    if (found && !verdict.empty()) tell_user(verdict);
    throw;
  }
  if (!verdict.empty()) tell_user(verdict);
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
  if (!withheld_verdict_.empty()) tell_user(withheld_verdict_);
  finish();
}

}  // namespace fabric_diag

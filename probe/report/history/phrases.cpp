#include "report/history/phrases.hpp"

#include <fmt/core.h>

#include "report/wording.hpp"
#include "support/text.hpp"
#include "support/utc.hpp"

namespace fabric_diag::history {
namespace {

std::string jobs_text(std::int64_t jobs) {
  return readable_count(jobs) + (jobs == 1 ? " job" : " jobs");
}

std::string sequel_phrase(const Case& evidence) {
  std::string good_jobs = "it did well in " + counted(evidence.jobs_well_since, "later job");
  if (evidence.state != State::Cleared)
    return evidence.jobs_well_since == 0 ? "" : good_jobs + ", which is not enough";
  if (evidence.cleared_by != RecordKind::Job)
    return fmt::format("cleared by {} on {}", name_of(evidence.cleared_by),
                       day_text(evidence.cleared));
  return fmt::format("cleared on {}: {}", day_text(evidence.cleared), good_jobs);
}

std::string drop_phrase(const Drop& drop) {
  return fmt::format("{:.0f}% slower since {}: {} MB/s, and {} before",
                     100 * (1 - drop.share_of_past), day_text(drop.slower_since),
                     readable_number(drop.now_MBps), readable_number(drop.past_MBps));
}

}  // namespace

std::string day_text(Time time) { return utc_text(time).substr(0, 10); }

std::string minute_text(Time time) {
  return fmt::format("{} {} UTC", day_text(time), utc_text(time).substr(11, 5));
}

std::vector<const Part*> parts_to_show(const SiteView& view) {
  constexpr std::size_t kMostCleared = 10;
  std::vector<const Part*> shown;
  std::size_t cleared = 0;
  for (const Part& part : view.parts) {
    const bool is_lately_cleared =
        part.state() == State::Cleared && view.now - part.evidence.cleared < kLatelyDays * kDay;
    if (needs_attention(part) || (is_lately_cleared && ++cleared <= kMostCleared))
      shown.push_back(&part);
  }
  return shown;
}

std::string site_headline(const SiteView& view) {
  const auto count = std::count_if(view.parts.begin(), view.parts.end(), needs_attention);
  if (view.parts.empty()) return "nothing has been recorded yet";
  return fmt::format("{} to look at, from {}", count == 0 ? "no part" : counted(count, "part"),
                     jobs_text(view.jobs));
}

std::string evidence_phrase(const Part& part) {
  const Case& evidence = part.evidence;
  std::string jobs = fmt::format("blamed in {} of {}", readable_count(part.jobs_blamed()),
                                 jobs_text(part.jobs_seen));
  if (evidence.last_blamed == 0) return jobs;
  if (evidence.claim.claimed_by != RecordKind::Job && part.jobs_blamed() == 0) {
    jobs = fmt::format("found by {}{}", name_of(evidence.claim.claimed_by),
                       part.jobs_seen == 0 ? "" : ", and " + jobs);
  }
  return fmt::format("{}{}, since {}", jobs,
                     evidence.users == 0 ? "" : ", by " + counted(evidence.users, "user"),
                     day_text(evidence.since));
}

std::vector<std::string> detail_phrases(const Part& part) {
  const Case& evidence = part.evidence;
  const Claim& claim = evidence.claim;
  Lines lines;
  if (evidence.partners > 0) {
    lines.push_back(fmt::format("common to the bad pairs of {}, with {} different partners",
                                jobs_text(evidence.shared_jobs), evidence.partners));
  }
  // The counts above are of all time, in which even a steady fault is rare.
  if (evidence.claims_in_run > 1 && part.jobs_blamed() < part.jobs_seen) {
    lines.push_back(fmt::format(
        "since then it was blamed {} times{}", evidence.claims_in_run,
        evidence.jobs_well_in_run == 0
            ? " in a row"
            : ", and did well in " + jobs_text(evidence.jobs_well_in_run) + " between them"));
  }
  if (evidence.last_blamed != 0) {
    lines.push_back(fmt::format("{}, {}: {}", day_text(evidence.last_blamed),
                                name_of(claim.claimed_by),
                                join_filled({claim.finding, claim.summary}, ": ")));
  }
  if (std::string sequel = sequel_phrase(evidence); !sequel.empty())
    lines.push_back(std::move(sequel));
  if (part.drop.slower_since != 0)
    lines.push_back("against its own past, " + drop_phrase(part.drop));
  return lines;
}

std::string fabric_phrase(const Fabric& fabric) {
  if (fabric.drop.slower_since == 0)
    return fmt::format("last at {} MB/s, with no lasting drop",
                       readable_number(fabric.trend.back().MBps));
  Lines changes;
  for (const Change& change : fabric.changes)
    changes.push_back(fmt::format("{} went from {} to {}", change.what, change.from, change.to));
  return fmt::format("{}; {}", drop_phrase(fabric.drop),
                     changes.empty() ? "firmware, kernel and MPI were not seen to change then"
                                     : "then " + join(changes, ", and "));
}

std::string setting_phrase(const SettingCount& setting) {
  return fmt::format("{}: {} in {} of {}, last on {}",
                     setting.setting.empty() ? "no one setting" : setting.setting, setting.finding,
                     jobs_text(setting.jobs), counted(setting.users, "user"),
                     day_text(setting.last));
}

std::string modules_phrase(const CostlySetting& setting) {
  Lines modules;
  for (const ModuleShare& share : setting.modules) {
    modules.push_back(fmt::format("{} ({} of its {})", share.module, readable_count(share.jobs_hit),
                                  jobs_text(share.jobs_seen)));
  }
  return modules.empty() ? "with no module loaded" : "with " + join(modules, ", ");
}

std::vector<std::string> intake_phrases(const SiteView& view) {
  const Intake& intake = view.intake;
  Lines lines;
  if (!view.promoted.empty())
    lines.push_back("put on the suspect list: " + brief_hosts(view.promoted));
  if (intake.set_aside_in_all > 0) {
    lines.push_back(
        fmt::format("set aside as bad input: {} now, {} in all, in the spool's .set-aside",
                    intake.set_aside, intake.set_aside_in_all));
  }
  if (intake.left > 0) {
    lines.push_back(fmt::format("left in the spool: {}; of the last, {}",
                                counted(intake.left, "file"), intake.why_left));
  }
  return lines;
}

std::string brief_cables(const std::vector<std::string>& cables) {
  constexpr std::ptrdiff_t kMostCables = 4;
  if (cables.size() <= kMostCables) return join(cables, ", ");
  return fmt::format("{}, ... ({})", join({cables.begin(), cables.begin() + kMostCables}, ", "),
                     counted(cables.size(), "cable"));
}

}  // namespace fabric_diag::history

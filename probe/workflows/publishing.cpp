#include "workflows/publishing.hpp"

#include <fmt/core.h>

#include <map>

#include "diagnose/diagnose.hpp"
#include "diagnose/subnet/wiring.hpp"
#include "privacy/sanitizer.hpp"
#include "report/printable.hpp"
#include "report/render.hpp"
#include "step/terminal.hpp"
#include "store/signatures_file.hpp"
#include "store/spool.hpp"
#include "support/text.hpp"
#include "workflows/recording.hpp"

namespace fabric_diag {
namespace {

constexpr double kLockSeconds = 5;

Path index_file(const JobFolder& folder) { return folder.private_folder() / "index.json"; }

std::vector<IndexEntry> load_index(const JobFolder& folder) {
  return folder.find<std::vector<IndexEntry>>(index_file(folder))
      .value_or(std::vector<IndexEntry>());
}

void write_index_page(const JobFolder& folder, const std::vector<IndexEntry>& entries) {
  const bool has_later_steps = folder.files().exists(folder.public_folder() / kLaterStepsFile);
  if (entries.size() < 2 && !has_later_steps) return;
  folder.files().write(folder.public_folder() / "index.html",
                       render_index(entries, has_later_steps), 0666);
}

void update_index(const JobFolder& folder, const Report& published) {
  const auto lock = folder.lock(Deadline::in(kLockSeconds));
  std::vector<IndexEntry> entries = load_index(folder);
  add_to_index(entries, index_entry(published));
  folder.save(index_file(folder), entries);
  write_index_page(folder, entries);
}

// With the job's aliases, which it extends.
Report public_view(const JobFolder& folder, Report report) {
  const auto lock = folder.lock(Deadline::in(kLockSeconds));
  AliasTable aliases = folder.load_aliases();
  const std::size_t known = aliases.aliases.size();
  Report view = sanitized(std::move(report), aliases);
  if (aliases.aliases.size() != known) folder.save_aliases(aliases);
  return view;
}

// Relative when it lies below the directory that the user is likely to be in.
std::string short_path(const Path& path, const std::string& work_dir) {
  const Path relative = path.lexically_relative(work_dir);
  // By name, because to look at that directory could hang.
  std::error_code ignored;
  const char* const shells = std::getenv("PWD");
  const bool is_here = work_dir == std::filesystem::current_path(ignored) ||
                       (shells != nullptr && work_dir == shells);
  const bool is_near = is_here && !relative.empty() && !starts_with(relative.string(), "..");
  return is_near ? relative : path;
}

}  // namespace

Report judge(Evidence evidence) {
  unwire_if_bypassed(evidence);
  if (evidence.probe) {
    // Only the probe has asked for the partition's topology.
    std::map<std::string_view, const Endpoint*> placed;
    for (const Endpoint& end : evidence.probe->timings.endpoints) placed[end.host] = &end;
    for (NodeSnapshot& node : evidence.nodes) {
      const Endpoint* end = placed[node.name];
      if (end != nullptr && !end->switches.empty()) node.switches = end->switches;
      if (end != nullptr && end->unit.shape != UnitShape::None) node.unit = end->unit;
    }
  }
  Diagnosis diagnosis = diagnose(evidence, load_signatures(evidence.step.config));
  return {std::move(evidence), std::move(diagnosis)};
}

Report publish(const JobFolder& folder, Report report, ForHistory recorded) {
  if (recorded == ForHistory::Yes)
    leave_record(report.evidence.step.config.history.spool, [&] { return record_of(report); });
  const Path step = folder.public_step(report.evidence.step.id);
  Report view = public_view(folder, std::move(report));
  JobFiles& files = folder.files();
  files.need_room({0, 0});
  files.make_folder(folder.public_folder(), 0755);
  files.make_folder(step, 0755);
  if (!files.problem().empty()) return view;
  const bool is_first = !files.exists(step / "report.json");
  std::vector<Path> written;
  for (PublicFile& file : public_files(view)) {
    written.push_back(step / file.name);
    files.write(written.back(), std::move(file.content), 0666);
  }
  // A quota that could not be read has run out. Half a report is not worth the application's space.
  if (!files.problem().empty() && is_first) {
    for (const Path& file : written) files.remove(file);
  }
  update_index(folder, view);
  return view;
}

bool list_later_step(const JobFolder& folder, const LaterStep& step) {
  const auto lock = folder.lock(Deadline::in(kLockSeconds));
  const bool is_first = add_later_step(folder, step);
  if (is_first) write_index_page(folder, load_index(folder));
  return is_first;
}

Announcement::Announcement(const JobFolder& folder, const Report& report, const std::string& step)
    : folder_(folder) {
  const StepInfo& info = report.evidence.step;
  if (info.request.quiet && report.diagnosis.verdict == Verdict::Ok) return;
  const bool colour = wants_colour(STDERR_FILENO);
  with_report_ = render_verdict(
      report, {colour, short_path(folder.public_step(step) / "report.html", info.job.work_dir)});
  without_report_ = render_verdict(report, {colour, ""});
}

Announcement::Announcement(const JobFolder& folder, const Report& report, const Findings& news)
    : folder_(folder) {
  const StepInfo& info = report.evidence.step;
  const bool colour = wants_colour(STDERR_FILENO);
  with_report_ = render_news(
      report, news,
      {colour, short_path(folder.public_step(info.id) / "report.html", info.job.work_dir)});
  without_report_ = render_news(report, news, {colour, ""});
}

void Announcement::make() const {
  if (with_report_.empty()) return;
  const std::string& problem = folder_.files().problem();
  if (problem.empty()) return tell_user(with_report_);
  const std::string_view verdict = trim(without_report_);
  tell_user(fmt::format("{}{}no report: {}\n", verdict, contains(verdict, "\n") ? "\n  " : "; ",
                        printable_line(problem)));
}

void announce(const JobFolder& folder, const Report& report) {
  Announcement(folder, report, report.evidence.step.id).make();
}

}  // namespace fabric_diag

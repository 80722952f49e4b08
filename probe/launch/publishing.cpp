#include "launch/publishing.hpp"

#include "diagnose/diagnose.hpp"
#include "launch/terminal.hpp"
#include "report/privacy/sanitizer.hpp"
#include "report/render.hpp"
#include "store/codec.hpp"
#include "store/signatures_file.hpp"
#include "support/ownership.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kLockSeconds = 5;

Path index_file(const JobFolder& folder) { return folder.private_folder() / "index.json"; }

std::vector<IndexEntry> load_index(const JobFolder& folder) {
  const Path file = index_file(folder);
  return path_exists(file) ? load<std::vector<IndexEntry>>(file) : std::vector<IndexEntry>();
}

void write_index_page(const JobFolder& folder, const std::vector<IndexEntry>& entries) {
  const bool has_later_steps = path_exists(folder.public_folder() / kLaterStepsFile);
  if (entries.size() < 2 && !has_later_steps) return;
  write_atomically(folder.public_folder() / "index.html", render_index(entries, has_later_steps));
}

void update_index(const JobFolder& folder, const Report& published) {
  const Descriptor lock = folder.lock(Deadline::in(kLockSeconds));
  std::vector<IndexEntry> entries = load_index(folder);
  add_to_index(entries, index_entry(published));
  save(index_file(folder), entries);
  write_index_page(folder, entries);
}

// With the job's aliases, which it extends.
Report public_view(const JobFolder& folder, Report report) {
  const Descriptor lock = folder.lock(Deadline::in(kLockSeconds));
  AliasTable aliases = folder.load_aliases();
  const std::size_t known = aliases.aliases.size();
  Report view = sanitized(std::move(report), aliases);
  if (aliases.aliases.size() != known) folder.save_aliases(aliases);
  return view;
}

// Relative when it lies below the directory that the user is likely to be in.
std::string short_path(const Path& path, const std::string& work_dir) {
  std::error_code ignored;
  const Path relative = path.lexically_relative(work_dir);
  const bool is_near = !relative.empty() && !starts_with(relative.string(), "..") &&
                       std::filesystem::equivalent(work_dir, ".", ignored);
  return is_near ? relative : path;
}

}  // namespace

Report judge(Evidence evidence) {
  Diagnosis diagnosis = diagnose(evidence, load_signatures(evidence.step.config));
  return {std::move(evidence), std::move(diagnosis)};
}

Report publish(const JobFolder& folder, Report report) {
  const Path step = folder.public_step(report.evidence.step.id);
  Report view = public_view(folder, std::move(report));
  make_own_folder(folder.public_folder(), 0755);
  make_own_folder(step, 0755);
  for (const PublicFile& file : public_files(view))
    write_atomically(step / file.name, file.content);
  update_index(folder, view);
  return view;
}

bool list_later_step(const JobFolder& folder, const LaterStep& step) {
  const Descriptor lock = folder.lock(Deadline::in(kLockSeconds));
  const bool is_first = add_later_step(folder, step);
  if (is_first) write_index_page(folder, load_index(folder));
  return is_first;
}

std::string announcement(const JobFolder& folder, const Report& report, const std::string& step) {
  const StepInfo& info = report.evidence.step;
  if (info.request.quiet && report.diagnosis.verdict == Verdict::Ok) return "";
  return render_verdict(report,
                        {wants_colour(STDERR_FILENO),
                         short_path(folder.public_step(step) / "report.html", info.job.work_dir)});
}

void announce(const JobFolder& folder, const Report& report) {
  const std::string text = announcement(folder, report, report.evidence.step.id);
  if (!text.empty()) tell_user(text);
}

}  // namespace fabric_diag

#include "launch/step_report.hpp"

#include <array>
#include <ctime>

#include "diagnose/diagnose.hpp"
#include "launch/terminal.hpp"
#include "report/privacy/sanitizer.hpp"
#include "report/render.hpp"
#include "store/codec.hpp"
#include "store/config_file.hpp"
#include "store/signatures_file.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kLockSeconds = 5;

void update_index(const JobFolder& folder, const Report& published) {
  const Descriptor lock = folder.lock(Deadline::in(kLockSeconds));
  const Path file = folder.private_folder() / "index.json";
  auto entries =
      path_exists(file) ? load<std::vector<IndexEntry>>(file) : std::vector<IndexEntry>();
  const IndexEntry entry = index_entry(published);
  entries.erase(std::remove_if(entries.begin(), entries.end(),
                               [&](const IndexEntry& old) { return old.step == entry.step; }),
                entries.end());
  entries.push_back(entry);
  save(file, entries);
  if (entries.size() > 1)
    write_atomically(folder.public_folder() / "index.html", render_index(entries));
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

Report public_view(const JobFolder& folder, const Report& report) {
  const Descriptor lock = folder.lock(Deadline::in(kLockSeconds));
  AliasTable aliases = folder.load_aliases();
  const std::size_t known = aliases.aliases.size();
  Report view = sanitized(report, aliases);
  if (aliases.aliases.size() != known) folder.save_aliases(aliases);
  return view;
}

Report publish(const JobFolder& folder, const Report& report) {
  Report view = public_view(folder, report);
  const Path step = folder.public_step(report.evidence.step.id);
  make_own_folder(folder.public_folder(), 0755);
  make_own_folder(step, 0755);
  for (const PublicFile& file : public_files(view))
    write_atomically(step / file.name, file.content);
  update_index(folder, view);
  return view;
}

void announce(const JobFolder& folder, const Report& report) {
  const StepInfo& step = report.evidence.step;
  if (step.request.quiet && report.diagnosis.verdict == Verdict::Ok) return;
  tell_user(render_verdict(
      report, {wants_colour(STDERR_FILENO),
               short_path(folder.public_step(step.id) / "report.html", step.job.work_dir)}));
}

Config load_checked_config(const std::string& named) {
  Config config = load_config(named);
  check_patterns(config.privacy);
  if (!config.signatures_file.empty()) load_signatures(config);
  return config;
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&now, &parts));
  return text.data();
}

}  // namespace fabric_diag

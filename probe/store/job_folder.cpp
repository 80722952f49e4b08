#include "store/job_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <thread>

#include "store/codec.hpp"
#include "store/later_steps.hpp"
#include "support/ownership.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::string_view kStepPrefix = "step-";
constexpr std::string_view kPrivateSuffix = ".private";

// Without a trailing slash or dot. A file of a report stands for its folder.
Path plain_folder(const Path& path) {
  const Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  return real.has_filename() && !std::filesystem::is_regular_file(real) ? real : real.parent_path();
}

// The nodes do not look for themselves: thousands of such questions are hard on a file system.
Room room_for_a_step(std::size_t nodes) { return {(512 + 32 * nodes) << 10, 40 + nodes}; }

}  // namespace

Path reports_parent(const StepInfo& step) {
  const Path parent = Path(step.job.work_dir) / step.request.dir;
  if (std::find(parent.begin(), parent.end(), "..") == parent.end())
    return parent.lexically_normal();
  // After a link, `..` is the parent of its target.
  const auto real = std::make_shared<Path>();
  const bool answered = Patience().outlasts([parent, real] {
    refuse_planted_links(parent);
    *real = std::filesystem::weakly_canonical(parent);
  });
  return answered ? *real : parent;
}

Path job_folder_of(const Path& private_step) {
  return private_step.parent_path().replace_extension();
}

std::string step_id_in(const Path& folder) {
  const std::string name = plain_folder(folder).filename();
  return starts_with(name, kStepPrefix) ? name.substr(kStepPrefix.size()) : "";
}

std::string step_named_by(const JobFolder& job, const Path& folder) {
  if (const std::string id = step_id_in(folder); !id.empty()) {
    const std::string earlier = step_repeated_by(job, id);
    return earlier.empty() ? id : earlier;
  }
  const std::vector<std::string> steps = job.steps();
  if (steps.empty()) throw std::runtime_error(folder.string() + " holds no step");
  return steps.back();
}

Path JobFolder::path_for(const Path& parent, const JobIdentity& job) {
  return std::filesystem::absolute(parent) /
         fmt::format(job.restarts > 0 ? "fabric-diag-{}-r{}" : "fabric-diag-{}", job.id,
                     job.restarts);
}

JobFolder JobFolder::create(const Path& parent, const JobIdentity& job) {
  JobFolder folder(path_for(parent, job), Patience());
  folder.files().establish([parent, wanted = room_for_a_step(job.nodes.size()),
                            shown = folder.public_, hidden = folder.private_folder()] {
    const std::string lack = lack_of_room(shown.parent_path(), wanted);
    if (!lack.empty()) throw std::runtime_error(lack);
    make_folders(parent);
    make_own_folder(shown, 0755);
    make_own_folder(hidden, 0700);
    for (const std::string_view shared : enum_names(Shared{})) {
      make_own_folder(hidden / shared, 0700);
    }
  });
  return folder;
}

JobFolder JobFolder::join(const Path& public_folder) {
  JobFolder folder(public_folder, Patience());
  folder.files().establish([hidden = folder.private_folder()] { open(hidden); });
  return folder;
}

JobFolder JobFolder::open(const Path& folder) {
  refuse_planted_links(folder);
  std::string name = plain_folder(folder);
  if (!step_id_in(name).empty()) name = Path(name).parent_path();
  if (ends_with(name, kPrivateSuffix)) name.resize(name.size() - kPrivateSuffix.size());
  JobFolder job(name, std::nullopt);
  if (::access(job.private_folder().c_str(), R_OK | X_OK) != 0) {
    throw_errno(fmt::format("find the evidence for {} in", folder.string()), job.private_folder());
  }
  // Evidence names programs to run and files to read, so nobody else's is used, even by root.
  make_own_folder(job.private_folder(), 0700);
  return job;
}

Path JobFolder::shared_file(Shared kind, const std::string& key) const {
  return private_folder() / name_of(kind) / (key + ".json");
}

std::vector<std::string> JobFolder::steps() const {
  std::vector<std::string> ids;
  for (const std::string& name : list_folder(private_folder())) {
    if (starts_with(name, kStepPrefix) && path_exists(private_folder() / name / "step.json")) {
      ids.push_back(name.substr(kStepPrefix.size()));
    }
  }
  std::sort(ids.begin(), ids.end(), [](const std::string& a, const std::string& b) {
    return (a == "batch") != (b == "batch") ? a == "batch" : host_before(a, b);
  });
  return ids;
}

void JobFolder::save_step(const StepInfo& step) const {
  files_->make_folder(public_step(step.id), 0755);
  files_->make_folder(private_step(step.id), 0700);
  save(private_step(step.id) / "step.json", step);
}

StepInfo JobFolder::load_step(const std::string& id) const {
  const Path file = private_step(id) / "step.json";
  if (auto step = find<StepInfo>(file)) return std::move(*step);
  if (files_->is_lost()) throw std::runtime_error(files_->problem());
  errno = ENOENT;
  throw_errno("read", file);
}

void JobFolder::remove_step(const std::string& id) const {
  for (const char* name :
       {"step.json", "nodes.json", "container.json", "timeline.json", "inspection.json"})
    files_->remove(private_step(id) / name);
  files_->remove(private_step(id));
  files_->remove(public_step(id));
}

AliasTable JobFolder::load_aliases() const {
  return find<AliasTable>(private_folder() / "aliases.json").value_or(AliasTable());
}

void JobFolder::save_aliases(const AliasTable& aliases) const {
  save(private_folder() / "aliases.json", aliases);
}

std::shared_ptr<void> JobFolder::lock(Deadline deadline) const {
  const auto file = std::make_shared<int>(-1);
  const bool opened = files_->change([file, path = private_folder() / "lock"] {
    *file = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (*file < 0) throw_errno("create", path);
  });
  if (!opened) return nullptr;
  // Some parallel file systems have no locks. A report without one beats no report.
  const auto is_taken = [file] {
    return ::flock(*file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  };
  while (files_->ask(is_taken).value_or(false) && !deadline.passed()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return {nullptr,
          [file, files = files_](void*) { files->ask([file] { return ::close(*file); }); }};
}

}  // namespace fabric_diag

#include "store/job_files.hpp"

#include <cstdio>

#include "support/memo.hpp"
#include "support/ownership.hpp"

namespace fabric_diag {
namespace {

// A job with many steps waits for a hung file system once in this time.
constexpr double kHangMemorySeconds = 300;
// The margin can bear some of these without another look.
constexpr std::size_t kSmallFileBytes = 1 << 20;

std::string hang_subject(const Path& home) { return "hang " + home.string(); }

}  // namespace

JobFiles::JobFiles(Path home, std::optional<Patience> patience)
    : home_(std::move(home)), patience_(std::move(patience)) {
  if (patience_) problem_ = recall(hang_subject(home_)).value_or("");
  lost_ = !problem_.empty();
}

void JobFiles::set_anyone_waits(std::function<bool()> anyone_waits) {
  if (patience_) patience_->set_anyone_waits(std::move(anyone_waits));
}

void JobFiles::try_again() {
  problem_.clear();
  lost_ = false;
}

void JobFiles::wait_for(const std::function<void()>& call, std::size_t bytes) {
  if (!patience_) return call();
  if (patience_->outlasts(call, bytes)) return;
  lost_ = true;
  problem_ = home_.parent_path().string() + " does not answer in time";
  remember(hang_subject(home_), problem_, kHangMemorySeconds);
}

void JobFiles::establish(const std::function<void()>& call) { lost_ = !change(call); }

bool JobFiles::change(const std::function<void()>& call, std::size_t bytes) {
  try {
    if (problem_.empty()) wait_for(call, bytes);
  } catch (const std::exception& error) {
    if (!patience_) throw;
    problem_ = error.what();
  }
  return problem_.empty();
}

void JobFiles::need_room(Room wanted) {
  if (!patience_) return;
  change([folder = home_.parent_path(), wanted] {
    const std::string lack = lack_of_room(folder, wanted);
    if (!lack.empty()) throw std::runtime_error(lack);
  });
}

void JobFiles::make_folder(const Path& folder, mode_t mode) {
  change([folder, mode] { make_own_folder(folder, mode); });
}

void JobFiles::write(const Path& path, std::string content, mode_t mode) {
  const auto kept = std::make_shared<const std::string>(std::move(content));
  if (kept->size() > kSmallFileBytes) need_room({kept->size(), 1});
  change([path, kept, mode] { write_atomically(path, *kept, mode); }, kept->size());
  // Only evidence is ever read back.
  if (patience_ && mode == 0600) written_[path] = kept;
}

bool JobFiles::claim(const Path& path) {
  const auto won = std::make_shared<bool>();
  return !change([path, won] { *won = fabric_diag::claim(path); }) || *won;
}

void JobFiles::remove(const Path& path) {
  written_.erase(path);
  ask([path] { return std::remove(path.c_str()); });
}

bool JobFiles::exists(const Path& path) {
  const bool on_disk = ask([path] { return path_exists(path); }).value_or(false);
  return on_disk || (!problem_.empty() && written_.count(path) != 0);
}

std::optional<std::string> JobFiles::read(const Path& path) {
  const auto kept = written_.find(path);
  if (problem_.empty() || kept == written_.end()) {
    auto text = ask([path] {
      auto content = try_read_file(path);
      if (!content && errno != ENOENT && errno != ENOTDIR) content = read_file(path);
      return content;
    });
    if (text) return std::move(*text);
  }
  return kept == written_.end() ? std::nullopt : std::optional(*kept->second);
}

}  // namespace fabric_diag

#include "prolog/trust.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <deque>
#include <thread>

#include "store/config_file.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr int kMostLinks = 40;
constexpr std::size_t kLargestTrustedBytes = 16 << 20;
constexpr double kEditLockSeconds = 30;

bool others_can_write(const struct stat& status) {
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

std::string objection_to(const Path& path, const struct stat& status) {
  if (status.st_uid != 0) return path.string() + " does not belong to root";
  // In a sticky folder nobody can move or remove what is root's.
  const bool sticky_folder = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
  if (S_ISLNK(status.st_mode) || sticky_folder || !others_can_write(status)) return "";
  return path.string() + " is writable by its group or by others";
}

void require_absolute(const std::string& path, const std::string& file, const char* key) {
  if (path.empty() || starts_with(path, "/")) return;
  throw std::runtime_error(fmt::format("{}: {}: expected a full path, not '{}'", file, key, path));
}

}  // namespace

Trust trust_in(const Path& path) {
  const Path whole = std::filesystem::absolute(path);
  std::deque<Path> parts(whole.begin(), whole.end());
  Path reached;
  for (int links = 0; !parts.empty();) {
    const Path next = (reached / parts.front()).lexically_normal();  // `reached` has no links
    parts.pop_front();
    struct stat status {};
    if (::lstat(next.c_str(), &status) != 0) {
      if (errno == ENOENT) return {};
      throw_errno("look at", next);
    }
    if (std::string objection = objection_to(next, status); !objection.empty()) {
      return {true, objection};
    }
    if (!S_ISLNK(status.st_mode)) {
      reached = next;
      continue;
    }
    if (++links > kMostLinks) return {true, path.string() + " is a loop of links"};
    const Path target = std::filesystem::read_symlink(next);
    parts.insert(parts.begin(), target.begin(), target.end());
  }
  return {true, ""};
}

bool require_trusted(const Path& path) {
  const Trust trust = trust_in(path);
  if (trust.objection.empty()) return trust.exists;
  if (::geteuid() != 0) return path_exists(path);
  throw std::runtime_error(fmt::format("will not use {}: {}", path.string(), trust.objection));
}

std::optional<std::string> read_trusted(const Path& path) {
  // What was missing is not opened: in a sticky folder a user could have made it since.
  if (!require_trusted(path)) return std::nullopt;
  return read_file(path, kLargestTrustedBytes);
}

Config load_trusted_config(const std::string& named) {
  const std::string path = config_path(named);
  if (path.empty()) return {};
  if (!require_trusted(path)) {
    throw std::system_error(ENOENT, std::generic_category(), "cannot read " + path);
  }
  Config config = parse_config(read_file(path, kLargestConfigBytes), path);
  // slurmd's working directory is not the administrator's.
  require_absolute(config.prolog.suspects_file, path, "prolog.suspects_file");
  require_absolute(config.prolog.baseline_file, path, "prolog.baseline_file");
  require_absolute(config.prolog.state_dir, path, "prolog.state_dir");
  require_absolute(config.prolog.prometheus_file, path, "prolog.prometheus_file");
  require_absolute(config.prolog.slurm_bin_dir, path, "prolog.slurm_bin_dir");
  require_absolute(config.history.spool, path, "history.spool");
  require_absolute(config.history.database, path, "history.database");
  require_absolute(config.history.page_file, path, "history.page_file");
  require_absolute(config.history.prometheus_file, path, "history.prometheus_file");
  return config;
}

void make_readable_folders(const Path& folder) {
  const ReadableByAll mask;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw std::system_error(error, "cannot create " + folder.string());
}

void write_trusted(const Path& path, std::string_view content) {
  require_trusted(path);
  const Path real = std::filesystem::weakly_canonical(path);
  make_readable_folders(real.parent_path());
  require_trusted(real);
  const ReadableByAll mask;
  write_atomically(real, content, 0644);
}

Descriptor lock_beside(const Path& path, const char* suffix, Deadline deadline) {
  const Path lock = path.string() + suffix;
  require_trusted(lock);
  Descriptor file(::open(lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  while (file && ::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK || deadline.passed()) return {};
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return file;
}

void edit_trusted(const Path& path, const std::function<std::string(const std::string&)>& change) {
  require_trusted(path);
  make_readable_folders(path.parent_path());
  const Descriptor lock = lock_beside(path, ".lock", Deadline::in(kEditLockSeconds));
  if (!lock) throw_errno("get the lock to change", path);
  write_trusted(path, change(read_trusted(path).value_or("")));
}

}  // namespace fabric_diag

#include "support/ownership.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <deque>
#include <system_error>

namespace fabric_diag {
namespace {

constexpr int kMostLinksInPath = 40;

bool is_planted(const struct stat& link, const Path& folder) {
  struct stat status {};
  return link.st_uid != ::geteuid() && link.st_uid != 0 && ::stat(folder.c_str(), &status) == 0 &&
         (status.st_mode & S_IWOTH) != 0 && link.st_uid != status.st_uid;
}

bool is_own_folder(const struct stat& status) {
  return S_ISDIR(status.st_mode) && status.st_uid == ::geteuid();
}

}  // namespace

void refuse_planted_links(const Path& path) {
  const Path whole = std::filesystem::absolute(path);
  std::deque<Path> parts(whole.begin(), whole.end());
  Path reached;
  for (int links = 0; !parts.empty() && links < kMostLinksInPath;) {
    const Path next = reached / parts.front();
    parts.pop_front();
    struct stat status {};
    if (::lstat(next.c_str(), &status) != 0 || !S_ISLNK(status.st_mode)) {
      reached = next.lexically_normal();
      continue;
    }
    if (is_planted(status, reached)) {
      errno = EPERM;
      throw_errno("follow another user's link", next);
    }
    ++links;
    const Path target = std::filesystem::read_symlink(next);
    parts.insert(parts.begin(), target.begin(), target.end());
  }
}

void make_folders(const Path& path) {
  refuse_planted_links(path);
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw std::system_error(error, "cannot create " + path.string());
}

void make_own_folder(const Path& folder, mode_t mode) {
  struct stat status {};
  if (::lstat(folder.c_str(), &status) != 0 &&
      ((::mkdir(folder.c_str(), mode) != 0 && errno != EEXIST) ||
       ::lstat(folder.c_str(), &status) != 0)) {
    throw_errno("create", folder);
  }
  if (!is_own_folder(status)) {
    errno = EPERM;
    throw_errno("use a link or another user's file as the folder", folder);
  }
  // One from an earlier job with this id may have been opened up since. Not every file system can.
  if ((status.st_mode & ACCESSPERMS & ~mode) != 0) {
    ::chmod(folder.c_str(), status.st_mode & (mode | S_ISGID));
  }
}

bool can_be_own_folder(const Path& folder) {
  struct stat status {};
  if (::lstat(folder.c_str(), &status) != 0) return errno == ENOENT;
  return is_own_folder(status);
}

Descriptor open_own_file(const Path& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_uid != ::geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return {};
  }
  return file;
}

Path path_of(const Descriptor& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

}  // namespace fabric_diag

// Files that root acts on. No user may be able to change one, or to put another in its place.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>

#include "model/config.hpp"
#include "support/deadline.hpp"
#include "support/files.hpp"

namespace fabric_diag {

struct Trust {
  bool exists = false;
  std::string objection;  // "": only root controls the path, as far as it exists
};

// Looks at every folder and link on the way, and at the file.
Trust trust_in(const Path& path);

// Whether it exists. As root, throws if there is an objection.
bool require_trusted(const Path& path);

// Empty if there is no such file.
std::optional<std::string> read_trusted(const Path& path);

Config load_trusted_config(const std::string& named);

// Sets the umask while it lives.
class ReadableByAll {
 public:
  ReadableByAll() = default;
  ReadableByAll(const ReadableByAll&) = delete;
  ReadableByAll& operator=(const ReadableByAll&) = delete;
  ~ReadableByAll() { ::umask(before_); }

 private:
  mode_t before_ = ::umask(022);
};

void make_readable_folders(const Path& folder);

// Makes the folders too. Every node must be able to read it, whatever the umask and even where root
// is squashed.
void write_trusted(const Path& path, std::string_view content);

// Locks `path` + `suffix`, which only its owner can open. Not open if the lock was not to be had.
Descriptor lock_beside(const Path& path, const char* suffix, Deadline deadline);

// Replaces the file with what `change` makes of its content, one editor at a time.
void edit_trusted(const Path& path, const std::function<std::string(const std::string&)>& change);

}  // namespace fabric_diag

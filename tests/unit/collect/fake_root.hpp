#pragma once

#include <gmock/gmock.h>

#include "collect/snapshot.hpp"
#include "scratch.hpp"

namespace fabric_diag {

// A node's file system. Its name needs no name server.
class FakeRoot : public Scratch {
 public:
  FakeRoot() { fill("proc/sys/kernel", {{"hostname", "localhost"}}); }

  void fill(const Path& folder, const Variables& files) const {
    for (const auto& [name, value] : files) write(folder / name, value + "\n");
  }

  void link(const Path& name, const Path& target) const {
    std::filesystem::create_directories((path() / name).parent_path());
    std::filesystem::create_directories(path() / target);
    std::filesystem::create_directory_symlink(path() / target, path() / name);
  }

  NodeSnapshot snapshot(const Variables& environment = {}) const {
    SnapshotRequest request;
    request.root = path();
    request.environment = environment;
    return take_snapshot(request);
  }
};

inline Path sample_capture(const char* name) {
  return Path(SOURCE_DIR) / "../shared/samples" / name;
}

}  // namespace fabric_diag

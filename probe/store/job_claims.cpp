// Which of a job's processes makes each piece of shared evidence.

#include <fmt/core.h>
#include <unistd.h>

#include "store/job_folder.hpp"

namespace fabric_diag {

bool JobFolder::claim_shared(Shared kind, const std::string& key, double stale_seconds) const {
  if (path_exists(shared_file(kind, key))) return false;
  const Path marker = shared_file(kind, key).replace_extension(".claim");
  std::error_code missing;
  const auto made = std::filesystem::last_write_time(marker, missing);
  if (!missing &&
      decltype(made)::clock::now() - made > std::chrono::duration<double>(stale_seconds)) {
    release_shared(kind, key);
  }
  return claim(marker);
}

void JobFolder::release_shared(Shared kind, const std::string& key) const {
  ::unlink(shared_file(kind, key).replace_extension(".claim").c_str());
}

bool JobFolder::claim_tool_record(const std::string& step, Shared kind,
                                  const std::string& key) const {
  const auto turn = [&](std::size_t number) {
    return private_folder() / name_of(Shared::Profile) /
           fmt::format("step-{}.{}.turn", step, number);
  };
  if (path_exists(shared_file(kind, key)) || path_exists(turn(kMostToolRecords)) ||
      !claim_shared(kind, key)) {
    return false;
  }
  for (std::size_t number = 1; number <= kMostToolRecords; ++number) {
    if (claim(turn(number))) return true;
  }
  release_shared(kind, key);
  return false;
}

std::set<Path> JobFolder::tool_records(const std::vector<NodeSnapshot>& nodes) const {
  std::set<Path> files;
  for (const NodeSnapshot& node : nodes) {
    files.insert(
        {shared_file(Shared::Topology, node.kind), shared_file(Shared::Profile, node.profile)});
  }
  return files;
}

}  // namespace fabric_diag

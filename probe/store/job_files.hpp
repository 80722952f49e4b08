// The file system under a job's folders. Beside a running job it may be full, or hang, and neither
// may cost the job its time, its space or its verdict: from the first trouble on, what is written
// stays in this process's memory, and problem() says why.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "support/patience.hpp"
#include "support/room.hpp"

namespace fabric_diag {

class JobFiles {
 public:
  // Without `patience`, calls wait for as long as it takes, and throw when they fail. `home` names
  // the folders to the job's other processes, which are told when it hangs.
  JobFiles(Path home, std::optional<Patience> patience);

  // "" while everything reaches the disk.
  const std::string& problem() const { return problem_; }
  // Nothing can be read from the disk either.
  bool is_lost() const { return lost_; }
  // Forgets the problem. What has stayed in memory reaches the disk only if it is written again.
  void try_again();
  void set_anyone_waits(std::function<bool()> anyone_waits);

  // For a call that makes or checks the folders. If it fails they are not used at all. Like all
  // calls here, it must own what it uses.
  void establish(const std::function<void()>& call);
  // Any other change. False if it was not made.
  bool change(const std::function<void()>& call, std::size_t bytes = 0);
  // Empty if the disk is lost.
  template <class Call>
  auto ask(Call call) {
    const auto answer = std::make_shared<std::optional<decltype(call())>>();
    if (!lost_) wait_for([answer, call] { *answer = call(); });
    return lost_ ? std::nullopt : std::move(*answer);
  }

  // Stops writing unless this much leaves the application its margin.
  void need_room(Room wanted);
  void make_folder(const Path& folder, mode_t mode);
  void write(const Path& path, std::string content, mode_t mode);
  // As claim() in support/files.hpp. Off the disk there is nobody to compete with.
  bool claim(const Path& path);
  // A file, or an empty folder.
  void remove(const Path& path);

  bool exists(const Path& path);
  // Empty if there is no such file.
  std::optional<std::string> read(const Path& path);

 private:
  void wait_for(const std::function<void()>& call, std::size_t bytes = 0);

  Path home_;
  std::optional<Patience> patience_;
  std::string problem_;
  bool lost_ = false;
  std::map<Path, std::shared_ptr<const std::string>> written_;
};

}  // namespace fabric_diag

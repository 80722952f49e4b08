// Work in a process of its own, so that neither a crash nor a read that never returns can take the
// caller with it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

namespace fabric_diag {

struct Outcome {
  int code = 0;
  std::string text;
};

// The work's side of the watchdog.
class Leash {
 public:
  explicit Leash(int fd) : fd_(fd) {}
  // Replaces the limit, counting from now.
  void allow(double seconds) const;

 private:
  int fd_;
};

// Throws std::runtime_error if the work throws, dies or runs out of time. The work has no standard
// streams: Slurm waits for whoever holds those.
Outcome run_watched(double seconds, const std::function<Outcome(const Leash&)>& work);

// For good, with that user's groups. Does nothing unless this is root.
void become_user(uid_t user, gid_t group);

}  // namespace fabric_diag

// Finds a job's tasks among this user's processes, whatever started them and whatever wraps them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "model/variables.hpp"
#include "support/files.hpp"

namespace fabric_diag {

inline constexpr const char* kBatchStep = "batch";
inline constexpr const char* kMpirunStep = "mpirun";

struct UserProcess {
  pid_t pid = 0;
  pid_t parent = 0;
  Variables environment;
  Path program;
  std::vector<Path> libraries;  // of MPI and the layers under it
  double cpu_seconds = 0;
};

struct RunningTask {
  std::string step;
  int rank = 0;
  int world_size = 0;
  UserProcess process;        // the one with MPI loaded, else the innermost
  std::vector<pid_t> family;  // that one, its wrappers and its children
};

// Of a process's variables and libraries. A node's worth of them all takes megabytes.
enum class Kept { Everything, Identity };

// Empty if it is gone, or another user's.
std::optional<UserProcess> user_process(pid_t pid, Kept kept);
std::vector<UserProcess> list_user_processes(Kept kept = Kept::Everything);

// The libraries that matter to MPI in the text of /proc/PID/maps.
std::vector<Path> communication_libraries(std::string_view maps);
bool has_mpi_loaded(const UserProcess& process);

// The ranks of a heterogeneous job may carry its first component's id, so there can be two ids.
std::vector<RunningTask> tasks_among(const std::vector<UserProcess>& processes,
                                     const std::vector<std::string>& job_ids,
                                     const std::string& node);

struct StepOnNode {
  std::vector<std::string> job_ids;
  std::string step;
  std::string node;
  bool is_outside_steps = false;  // only what a batch script has started by itself
};
std::vector<RunningTask> tasks_of(const StepOnNode& step, Kept kept);
// By its own variables, on whatever node they say.
bool is_part_of(const UserProcess& process, const StepOnNode& step);

}  // namespace fabric_diag

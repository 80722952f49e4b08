// Finds a job's tasks among this user's processes, whatever started them and whatever wraps them.
#pragma once

#include <sys/types.h>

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

std::vector<UserProcess> list_user_processes();

// The libraries that matter to MPI in the text of /proc/PID/maps.
std::vector<Path> communication_libraries(std::string_view maps);
bool has_mpi_loaded(const UserProcess& process);

// The ranks of a heterogeneous job may carry its first component's id, so there can be two ids.
std::vector<RunningTask> tasks_among(const std::vector<UserProcess>& processes,
                                     const std::vector<std::string>& job_ids,
                                     const std::string& node);

}  // namespace fabric_diag

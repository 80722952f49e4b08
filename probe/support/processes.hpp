// Other processes, through /proc. Each gives an empty answer for one that is gone or hidden.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "model/variables.hpp"
#include "support/descriptor.hpp"

namespace fabric_diag {

// The numbers in /proc, or in a process's task folder.
std::vector<pid_t> process_ids_in(const std::string& folder);
// Empty if it is gone.
std::optional<uid_t> owner_of(pid_t pid);
pid_t parent_of(pid_t pid);
// Where its "exe" or "cwd" leads.
std::string process_link(pid_t pid, const std::string& name);
// Those of its main thread.
std::vector<pid_t> children_of(pid_t pid);
// Becomes readable when the process ends. Not open before Linux 5.3.
Descriptor process_handle(pid_t pid);
// Its wait status, once that handle is readable. Before Linux 6.15 it is gone when the parent has
// it.
std::optional<int> wait_status_of(pid_t pid, const Descriptor& handle);
std::vector<std::string> arguments_of(pid_t pid);
// As it was when the process started.
Variables environment_of(pid_t pid);
// The O_* flags of one of its open files.
int descriptor_flags(pid_t pid, int fd);

}  // namespace fabric_diag

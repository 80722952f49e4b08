// Finding other programs and running them for their output.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/child.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// As a shell would, with the PATH of `environment`.
std::optional<Path> find_program(const std::string& name, const Variables& environment);

struct Captured {
  std::optional<ExitStatus> status;  // empty: killed at the deadline; 127: could not be run
  std::string output;                // standard output and standard error
  bool truncated = false;
  bool success() const { return status && status->success(); }
};

inline constexpr std::size_t kMostCapturedBytes = 512 << 10;

// Runs the commands side by side, with no input.
std::vector<Captured> capture_all(const std::vector<Command>& commands, Deadline deadline,
                                  std::size_t most_bytes = kMostCapturedBytes);
Captured capture(const Command& command, Deadline deadline,
                 std::size_t most_bytes = kMostCapturedBytes);

// False at the deadline, or on a signal. The end of the input counts.
bool becomes_readable(int fd, Deadline deadline);

// Appends what one read() gives; false at the end of the input.
bool read_some(int fd, std::string& buffer);

}  // namespace fabric_diag

// Where a Python command finds its packages, told from files alone.
#pragma once

#include <vector>

#include "model/variables.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// "python", "python3.11".
bool is_python_name(const Path& command);

// What a script's first line names, without /usr/bin/env; "" for any other file.
std::string shebang_program(const Path& script);

struct PythonEnvironment {
  Path prefix;
  std::vector<Path> package_folders;  // in the order of the search

  // The first that exists under one of those; empty if none does.
  Path find(const Path& relative) const;
};

// `command` is an interpreter or a script. One that names no Python belongs to that beside it.
PythonEnvironment python_environment_of(const Path& command, const Variables& environment);

}  // namespace fabric_diag

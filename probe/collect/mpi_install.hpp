// How the files of one MPI installation are recognised and lead to each other.
#pragma once

#include "collect/elf.hpp"

namespace fabric_diag {

// "libmpi.so.40", but not a language binding such as "libmpi_cxx.so.40".
bool is_mpi_library_name(std::string_view name);

struct MpiLibrary {
  Binary binary;
  MpiFamily family = MpiFamily::Unknown;
};

MpiLibrary describe_mpi_library(const Path& path);

// The folder that holds the library's lib or lib64.
Path install_prefix_of(const Path& library);

// The MPI library installed under `prefix`, of any family.
MpiLibrary library_under(const Path& prefix);

// What a compiler wrapper, launcher or launcher's daemon belongs to. The family can be known
// although the library is not installed.
MpiLibrary library_of_tool(const Path& tool);

// The dependencies of the library, and of the components with these file names, which Open MPI
// loads later.
std::vector<LinkedLibrary> mpi_dependencies(const Path& library, const Variables& environment,
                                            const std::vector<std::string>& components);

// The first whose name starts with `prefix`; empty if there is none.
Path library_named(const std::vector<LinkedLibrary>& libraries, std::string_view prefix);

}  // namespace fabric_diag

// Reads an mpirun or mpiexec command line, up to the application's name and no further.
#pragma once

#include <string>
#include <vector>

#include "model/variables.hpp"

namespace fabric_diag {

// True for the programs that an MPI launcher starts with srun.
bool is_launcher_daemon(const std::string& program);

struct MpirunLine {
  std::string program;   // "" if none could be told
  Variables settings;    // from -x, -genv, -env and --mca, as variables
  bool complete = true;  // false when the ranks may get settings that are not in `settings`
};

MpirunLine read_mpirun_line(const std::vector<std::string>& arguments,
                            const Variables& environment);

}  // namespace fabric_diag

#include "greeting.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include <fstream>
#include <string>

#include "control.hpp"
#include "protocol.hpp"

namespace fabric_diag {
namespace {

// PMPI_Init, because a profiling library may stand in front of MPI_Init.
std::string loaded_library() {
  Dl_info found{};
  const void* const symbol = ::dlsym(RTLD_DEFAULT, "PMPI_Init");
  return symbol != nullptr && ::dladdr(symbol, &found) != 0 ? found.dli_fname : "";
}

std::string library_version() {
  // Libraries that share an ABI differ in MPI_MAX_LIBRARY_VERSION_STRING.
  std::string version(1 << 16, '\0');
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  return version.substr(0, version.find_first_of(std::string("\n\0", 2)));
}

std::string allowed_cpus() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "Cpus_allowed_list:") continue;
  return status >> word ? word : "";
}

// The standard calls a coordinate outside a non-periodic dimension erroneous.
bool checks_parameters() {
  int size = 1;
  int periodic = 0;
  int outside = -1;
  int rank = 0;
  MPI_Comm grid = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_SELF, 1, &size, &periodic, 0, &grid);
  MPI_Comm_set_errhandler(grid, MPI_ERRORS_RETURN);
  const bool refused = MPI_Cart_rank(grid, &outside, &rank) != MPI_SUCCESS;
  MPI_Comm_free(&grid);
  return refused;
}

}  // namespace

void greet_controller() {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  std::ostringstream lines;
  lines << verb::kLibrary << ' ' << loaded_library() << '\n'
        << verb::kVersion << ' ' << library_version() << '\n'
        << verb::kGreeting << ' ' << rank << ' ' << size << ' ' << checks_parameters() << ' '
        << allowed_cpus();
  tell_controller(lines.str());
}

}  // namespace fabric_diag

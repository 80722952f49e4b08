// Loads the user's MPI, PMIx or NCCL in a process of its own, where they find the same dependencies
// as in the application and cannot crash or stall the command.
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "loader/library.hpp"
#include "loader/nccl/rank.hpp"
#include "loader/pmix_client.hpp"

namespace fabric_diag {
namespace {

constexpr int kWrongUsage = 3;
constexpr int kCannotLoad = 126;

// MPI_MAX_LIBRARY_VERSION_STRING differs between libraries; MPICH's 8192 is the largest.
constexpr std::size_t kVersionBytes = 64 << 10;

// The standard allows this call before MPI_Init.
int print_mpi_version(const Library& mpi) {
  std::vector<char> text(kVersionBytes);
  int length = 0;
  const int status =
      mpi.function<int(char*, int*)>("MPI_Get_library_version")(text.data(), &length);
  if (status != 0) {
    std::fprintf(stderr, "MPI_Get_library_version failed with error %d\n", status);
    return 1;
  }
  std::puts(text.data());
  return 0;
}

int print_pmix_version(const Library& pmix) {
  std::puts(pmix.function<const char*()>("PMIx_Get_version")());
  return 0;
}

// The module is not linked with an MPI: it takes its symbols from the one loaded before it.
int run_module(const char* mpi_path, int argc, char** argv) {
  const Library mpi(mpi_path);
  return Library(argv[0]).function<int(int, char**)>("fabric_diag_mpi_main")(argc, argv);
}

int run_mode(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "mpi-version" && argc == 3) return print_mpi_version(Library(argv[2]));
  if (mode == "pmix-version" && argc == 3) return print_pmix_version(Library(argv[2]));
#ifndef FABRIC_DIAG_NO_PMIX
  if (mode == "pmix-client" && argc == 3) return test_pmix_client(Library(argv[2]));
#endif
  if (mode == "run" && argc >= 4) return run_module(argv[2], argc - 3, argv + 3);
  if (mode == "nccl-rank" && argc == 6)
    return run_nccl_rank({argv[2], argv[3], std::atoi(argv[4]), std::atoi(argv[5])});
  std::fputs(
      "usage: fabric-diag-loader mpi-version|pmix-version|pmix-client LIBRARY\n"
      "       fabric-diag-loader run LIBRARY MODULE [ARGUMENT]...\n"
      "       fabric-diag-loader nccl-rank NCCL|RCCL LIBRARY RANK GPU\n",
      stderr);
  return kWrongUsage;
}

}  // namespace
}  // namespace fabric_diag

int main(int argc, char** argv) {
  try {
    return fabric_diag::run_mode(argc, argv);
  } catch (const fabric_diag::LoadError& error) {
    std::fprintf(stderr, "fabric-diag-loader: %s\n", error.what());
    return fabric_diag::kCannotLoad;
  }
}

#include "collect/mpi_install.hpp"

#include <sys/utsname.h>

#include <array>

#include "collect/sysfs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// clang-format off
constexpr std::array kCrayLibraries = {
    "libmpi_cray*", "libmpi_gnu*", "libmpi_intel*", "libmpi_nvidia*", "libmpi_amd*", "libmpi_aocc*",
    "libmpich_cray*", "libmpich_gnu*", "libmpich_intel*"};
constexpr std::array kOtherMpiLibraries = {
    "libmpi.so*", "libmpich.so*", "libmpi_ibm.so*", "libmpi_abi.so*"};
// clang-format on

constexpr std::size_t kScriptStartBytes = 16 << 10;
constexpr std::size_t kLauncherBytes = 1 << 20;

bool has_symbol_prefix(const ElfFile& elf, std::string_view prefix) {
  return contains(elf.dynamic_names, std::string(1, '\0').append(prefix));
}

MpiFamily family_of_library(const ElfFile& elf) {
  if (contains(elf.dynamic_names, "ompi_mpi_comm_world")) return MpiFamily::OpenMpi;
  if (name_matches_any(elf.binary.soname, kCrayLibraries)) return MpiFamily::CrayMpich;
  if (has_symbol_prefix(elf, "I_MPI_")) return MpiFamily::IntelMpi;
  if (has_symbol_prefix(elf, "mv2_") || has_symbol_prefix(elf, "MPIR_CVAR_MVP") ||
      contains(to_lower(elf.binary.path), "mvapich")) {
    return MpiFamily::Mvapich;
  }
  return has_symbol_prefix(elf, "MPIR_") ? MpiFamily::Mpich : MpiFamily::Unknown;
}

// Open MPI, MPICH for it and all its descendants, or unknown.
MpiFamily lineage_of_tool(const Path& tool) {
  const std::string name = tool.filename();
  if (contains(name, "hydra") || name == "mpirun_rsh") return MpiFamily::Mpich;
  if (is_one_of(name, {"opal_wrapper", "orterun", "orted"})) return MpiFamily::OpenMpi;
  if (const auto elf = read_elf(tool)) {
    // Open MPI 5's mpirun need not link any of Open MPI: it sets variables and starts prterun.
    const bool open_mpi = contains(elf->dynamic_names, "libopen-pal") ||
                          contains(read_start(tool, kLauncherBytes), "OMPI_TOOL_NAME");
    return open_mpi ? MpiFamily::OpenMpi : MpiFamily::Unknown;
  }
  const std::string script = read_start(tool, kScriptStartBytes);
  const bool mpich = contains(script, "MPICH_VERSION") || contains(script, "I_MPI_ROOT");
  return mpich ? MpiFamily::Mpich : MpiFamily::Unknown;
}

// Debian keeps a prefix's libraries in a folder named after the architecture.
std::vector<Path> library_folders(const Path& prefix) {
  utsname system{};
  ::uname(&system);
  const std::string machine = system.machine;
  const std::string architecture = machine == "ppc64le" ? "powerpc64le" : machine;
  return {prefix / "lib/release", prefix / "lib64", prefix / "lib",
          prefix / "lib" / (architecture + "-linux-gnu")};
}

// One prefix can hold both lineages, as /usr does on Debian.
MpiLibrary library_of_lineage(const Path& prefix, MpiFamily lineage) {
  for (const Path& folder : library_folders(prefix)) {
    for (const char* name : {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12", "libmpi.so",
                             "libmpich.so", "libmpi_ibm.so"}) {
      const bool other_lineage =
          lineage == MpiFamily::Mpich && std::string_view(name) == "libmpi.so.40";
      if (other_lineage || !path_exists(folder / name)) continue;
      MpiLibrary library = describe_mpi_library(folder / name);
      const bool open_mpi = library.family == MpiFamily::OpenMpi;
      if (lineage == MpiFamily::Unknown || open_mpi == (lineage == MpiFamily::OpenMpi)) {
        return library;
      }
    }
  }
  return {{}, lineage};
}

}  // namespace

bool is_mpi_library_name(std::string_view name) {
  return name_matches_any(name, kOtherMpiLibraries) || name_matches_any(name, kCrayLibraries);
}

MpiLibrary describe_mpi_library(const Path& path) {
  const auto elf = read_elf(path);
  return elf ? MpiLibrary{elf->binary, family_of_library(*elf)} : MpiLibrary();
}

Path install_prefix_of(const Path& library) {
  for (Path folder = library.parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (folder.filename() == "lib" || folder.filename() == "lib64") return folder.parent_path();
  }
  return library.parent_path().parent_path();
}

MpiLibrary library_under(const Path& prefix) {
  return library_of_lineage(prefix, MpiFamily::Unknown);
}

MpiLibrary library_of_tool(const Path& tool) {
  const Path real = real_path(tool);
  const Path prefix = real.parent_path().parent_path();
  const MpiFamily lineage = lineage_of_tool(real);
  // Being in /usr/bin ties a site's own script to nothing.
  if (real.empty() || (lineage == MpiFamily::Unknown && prefix == "/usr")) return {};
  return library_of_lineage(prefix, lineage);
}

std::vector<LinkedLibrary> mpi_dependencies(const Path& library, const Variables& environment,
                                            const std::vector<std::string>& components) {
  std::vector<std::string> files;
  for (const char* place : {"openmpi", "openmpi/lib/openmpi3"}) {
    // By name: every node does this, and the installation is often on a shared file system.
    for (const std::string& name : components) {
      const Path file = library.parent_path() / place / name;
      if (path_exists(file)) files.push_back(file);
    }
  }
  return linked_libraries(library, environment, files);
}

Path library_named(const std::vector<LinkedLibrary>& libraries, std::string_view prefix) {
  for (const LinkedLibrary& library : libraries) {
    if (starts_with(library.name, prefix)) return library.path;
  }
  return {};
}

}  // namespace fabric_diag

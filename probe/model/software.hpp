// The MPI stack that a job uses, and its settings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/fields.hpp"
#include "model/variables.hpp"

namespace fabric_diag {

enum class MpiFamily { Unknown, OpenMpi, Mpich, IntelMpi, CrayMpich, Mvapich };
FD_NAMES(MpiFamily, "unknown", "Open MPI", "MPICH", "Intel MPI", "Cray MPICH", "MVAPICH")

enum class MpiSource { None, Application, Path };
FD_NAMES(MpiSource, "none", "application", "path")

struct Binary {
  std::string path;  // with links resolved; "" when there is none
  std::string soname;
  std::string build_id;
  FD_FIELDS(path, soname, build_id)
};

struct MpiStack {
  MpiSource source = MpiSource::None;  // Path: the command links no MPI, so it may be a wrapper
  MpiFamily family = MpiFamily::Unknown;
  Binary library;
  std::string compiler;      // the C++ wrapper that links `library`, as found on PATH
  std::string own_launcher;  // the mpirun or mpiexec that belongs to `library`
  Binary launcher;           // the step's mpirun, else that on PATH; it may be another MPI's
  MpiFamily launcher_family = MpiFamily::Unknown;
  Binary pmix;
  Binary ucx;                        // the libucs that `library` or its components link
  bool lacks_gpu_transport = false;  // the application links Cray MPICH, and no libmpi_gtl_*
  FD_FIELDS(source, family, library, compiler, own_launcher, launcher, launcher_family, pmix, ucx,
            lacks_gpu_transport)
};

enum class SettingsKind { OpenMpi, OpenMpiOverride, Ucx, Nccl };
FD_NAMES(SettingsKind, "mca", "mca-override", "ucx", "nccl")

// An MCA parameter file, a ucx.conf or an nccl.conf. Keys are spelled as in the file: "btl",
// "UCX_TLS".
struct SettingsFile {
  SettingsKind kind = SettingsKind::OpenMpi;
  std::string path;
  Variables values;
  bool windows_line_ends = false;  // `values` are clean, but Open MPI and NCCL keep the CR
  FD_FIELDS(kind, path, values, windows_line_ends)
};

enum class ToolStatus { Ok, Missing, Failed, TimedOut };
FD_NAMES(ToolStatus, "ok", "missing", "failed", "timed-out")

struct ToolRun {
  std::string name;  // "ompi_info", "ucx_info", "fi_info", "ibv_devinfo", "mpichversion", ...
  std::string command;
  ToolStatus status = ToolStatus::Missing;
  std::string output;
  bool truncated = false;
  FD_FIELDS(name, command, status, output, truncated)
};

// Whether MPI takes buffers that are in a GPU's memory.
struct GpuSupport {
  std::optional<bool> aware;
  std::string basis;
  FD_FIELDS(aware, basis)
};

// What is slow to ask, and so is asked once per job for each kind of node and environment.
struct SoftwareProfile {
  std::string key;
  std::string mpi_version;      // "Open MPI 4.1.4"
  std::string mpi_description;  // all of MPI_Get_library_version
  std::string launcher_version;
  std::string pmix_version;
  std::string compile_line;
  std::string link_line;
  std::vector<ToolRun> tools;
  GpuSupport gpu;
  FD_FIELDS(key, mpi_version, mpi_description, launcher_version, pmix_version, compile_line,
            link_line, tools, gpu)
};

}  // namespace fabric_diag

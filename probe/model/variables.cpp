#include "model/variables.hpp"

#include <array>

namespace fabric_diag {
namespace {

// clang-format off
constexpr std::array kSetByLaunchers = {
    // Slurm, and the GPUs and Slingshot services that it hands out
    "SLURM_*", "SLURMD_*", "SRUN_DEBUG", "SLINGSHOT_*", "PALS_*", "FI_CXI_COLL_JOB_*",
    "FI_CXI_COLL_MCAST_TOKEN", "FI_CXI_HWCOLL_ADDRS_PER_JOB", "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK",
    // A rank's session
    "PMI_*", "PMI2_*", "PMIX_*", "FI_PSM2_UUID", "FI_PSM3_UUID",
    // Open MPI's mpirun
    "OMPI_COMM_WORLD_*", "OMPI_WORLD_*", "OMPI_UNIVERSE_SIZE", "OMPI_APP_CTX_NUM_PROCS",
    "OMPI_NUM_APP_CTX", "OMPI_FIRST_RANKS", "OMPI_FILE_LOCATION", "OMPI_COMMAND", "OMPI_ARGV",
    "OMPI_VERSION", "OMPI_TOOL_NAME", "OMPI_LIBDIR_LOC", "OMPI_MCA_orte_*", "OMPI_MCA_ess",
    "OMPI_MCA_ess_*", "OMPI_MCA_plm", "OMPI_MCA_plm_slurm_args", "OMPI_MCA_pmix",
    "OMPI_MCA_initial_wdir", "OMPI_MCA_mpi_oversubscribe", "OMPI_MCA_num_procs",
    "OMPI_MCA_cpu_type", "OMPI_MCA_shmem_RUNTIME_QUERY_hint", "OPAL_USER_PARAMS_GIVEN", "ORTE_*",
    "OMPI_MCA_PREFIXES", "PRTE_*", "HFI_NO_BACKTRACE", "IPATH_NO_BACKTRACE",
    "PMIX_MCA_mca_base_component_show_load_errors",
    // Hydra, MPICH's and Intel's
    "HYDI_*", "HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER_EXTRA_ARGS", "MPI_LOCALNRANKS", "MPI_LOCALRANKID",
    "MPIR_CVAR_CH3_INTERFACE_HOSTNAME", "MPICH_INTERFACE_HOSTNAME", "I_MPI_INFO_*",
    "I_MPI_PIN_INFO", "I_MPI_PIN_MAPPING", "I_MPI_PIN_UNIT", "I_MPI_MPIRUN", "I_MPI_HYDRA_UUID",
    "I_MPI_HYDRA_TOPOLIB", "I_MPI_HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
    "HYDRA_BSTRAP_*", "HYDRA_IP_VERSION", "HYDRA_LAUNCH_TYPE", "I_MPI_BIND_WIN_ALLOCATE",
    "I_MPI_INTERNAL_MEM_POLICY", "I_MPI_RETURN_WIN_MEM_NUMA",
};

// What people choose within those families.
constexpr std::array kChosenByPeople = {
    "SLURM_MPI_TYPE", "SLURM_NETWORK", "SLURM_HINT", "SLURM_PMIX_DIRECT_*", "SLURM_PMIX_FENCE*",
    "SLURM_PMIX_TIMEOUT", "SLURM_PMIX_SAMEARCH", "PMI_TIME", "PMI_FANOUT*", "PMI_NO_*",
    "PMI_MMAP_SYNC_WAIT_TIME", "PMI_CONNECT_RETRIES", "PMIX_MCA_*", "PMIX_DEBUG",
};
// clang-format on

}  // namespace

bool name_matches(std::string_view name, std::string_view pattern) {
  if (pattern.empty() || pattern.back() != '*') return name == pattern;
  pattern.remove_suffix(1);
  return name.substr(0, pattern.size()) == pattern;
}

bool is_identity_variable(std::string_view name) {
  // The longest pattern is the most specific, and decides.
  const auto longest_match = [name](const auto& patterns) {
    std::size_t longest = 0;
    for (const std::string_view pattern : patterns) {
      if (pattern.size() > longest && name_matches(name, pattern)) longest = pattern.size();
    }
    return longest;
  };
  return longest_match(kSetByLaunchers) > longest_match(kChosenByPeople);
}

}  // namespace fabric_diag

#include "diagnose/library_words.hpp"

namespace fabric_diag {

Variables logging_variables(MpiFamily family, bool first_node) {
  if (family == MpiFamily::IntelMpi) return {{"I_MPI_DEBUG", "2"}};
  if (!first_node) return {};
  if (family == MpiFamily::OpenMpi) {
    return {{"OMPI_MCA_pml_base_verbose", "10"},
            {"OMPI_MCA_btl_base_verbose", "1"},
            {"OMPI_MCA_mtl_base_verbose", "10"},
            {"UCX_LOG_LEVEL", "info"}};
  }
  return {{"MPIR_CVAR_DEBUG_SUMMARY", "1"}, {"UCX_LOG_LEVEL", "info"}};
}

}  // namespace fabric_diag

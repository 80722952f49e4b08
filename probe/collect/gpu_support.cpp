#include "collect/gpu_support.hpp"

#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string_view whole_output_of(const SoftwareProfile& profile, std::string_view name) {
  for (const ToolRun& tool : profile.tools) {
    if (tool.name == name && tool.status == ToolStatus::Ok && !tool.truncated) return tool.output;
  }
  return "";
}

std::string ucx_gpu_transport(const SoftwareProfile& profile) {
  for (std::string name : {"cuda_copy", "rocm_copy", "ze_copy"}) {
    if (contains(whole_output_of(profile, "ucx_info"), "Transport: " + name)) return name;
  }
  return "";
}

// Its list of extensions names cuda in every build, so only components tell.
GpuSupport open_mpi_gpu_support(const SoftwareProfile& profile) {
  const std::string_view info = whole_output_of(profile, "ompi_info");
  if (info.empty()) return {};
  for (const std::string component :
       {"accelerator: cuda", "accelerator: rocm", "accelerator: ze", "coll: cuda"}) {
    if (contains(info, "MCA " + component + " ")) return {true, "ompi_info lists " + component};
  }
  // Since version 5 smcuda serves any accelerator, and is built without one.
  if (contains(info, "MCA btl: smcuda ") && !contains(info, "MCA accelerator:")) {
    return {true, "ompi_info lists btl: smcuda"};
  }
  const std::string transport = ucx_gpu_transport(profile);
  if (!transport.empty() && contains(info, "MCA pml: ucx ")) {
    return {true, "only through UCX, which has " + transport};
  }
  return {false, "ompi_info lists no GPU component"};
}

GpuSupport mpich_gpu_support(const SoftwareProfile& profile, const Variables& environment) {
  if (value_of(environment, "MPIR_CVAR_ENABLE_GPU") == "0")
    return {false, "MPIR_CVAR_ENABLE_GPU=0"};
  for (const std::string& word : split(profile.mpi_description, " \t\n'")) {
    const std::string option = word.substr(0, word.find('='));
    if (is_one_of(option, {"--with-cuda", "--with-hip", "--with-ze", "--enable-cuda"}) &&
        !ends_with(word, "=no")) {
      return {true, "configured " + option};
    }
  }
  return {std::nullopt, "no GPU option was given to configure, which may have found one itself"};
}

GpuSupport switched_on_by(const std::string& variable, const Variables& environment) {
  const bool on = parse_unsigned(value_of(environment, variable)).value_or(0) > 0;
  return {on, variable + (on ? " is on" : " is off")};
}

}  // namespace

GpuSupport gpu_support_of(MpiFamily family, const SoftwareProfile& profile,
                          const Variables& environment) {
  switch (family) {
    case MpiFamily::OpenMpi:
      return open_mpi_gpu_support(profile);
    case MpiFamily::Mpich:
    case MpiFamily::Mvapich:
      return mpich_gpu_support(profile, environment);
    case MpiFamily::CrayMpich:
      return switched_on_by("MPICH_GPU_SUPPORT_ENABLED", environment);
    case MpiFamily::IntelMpi:
      return switched_on_by("I_MPI_OFFLOAD", environment);
    case MpiFamily::Unknown:
      break;
  }
  return {};
}

}  // namespace fabric_diag

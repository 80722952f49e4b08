#include "stack/libfabric.hpp"
#include "stack/library.hpp"
#include "stack/ucx.hpp"
#include "support/text.hpp"

namespace fabric_diag {

Stack MpiTraits::stack_without_rdma(const NodeSnapshot& /*node*/, const StackFacts& facts) const {
  const std::string& device = facts.mpich_device;
  if (contains(device, "ucx")) return Stack::Ucx;
  if (contains(device, "ofi")) return Stack::Ofi;
  const bool sockets = is_one_of(device, {"ch3", "ch3:sock", "ch3:nemesis", "ch3:nemesis:tcp"});
  return sockets ? Stack::Ch3 : Stack::Unknown;
}

void MpiTraits::plan_rdma(const NodeSnapshot& node, const StackFacts& facts, const NamedPort& port,
                          Plan& plan) const {
  if (plan.stack == Stack::Ucx) plan.obstacles = ucx_obstacles(node, facts, port);
  if (plan.stack == Stack::Ofi) plan.obstacles = ofi_obstacles(node, facts, port);
  if (plan.stack == Stack::Ch3) {
    plan.obstacles = {{Layer::Mpi, "this MPICH is built on " + facts.mpich_device + ", TCP only",
                       "load an MPICH built --with-device=ch4:ucx or ch4:ofi"}};
  }
}

std::vector<Setting> MpiTraits::provider_settings(const NodeSnapshot& node) const {
  return {variable_setting(node, "MPIR_CVAR_OFI_USE_PROVIDER")};
}

Variables MpiTraits::logging_variables(bool first_node) const {
  if (!first_node) return {};
  return {{"MPIR_CVAR_DEBUG_SUMMARY", "1"}, {"UCX_LOG_LEVEL", "info"}};
}

const MpiTraits& traits_of(MpiFamily family) {
  static const MpiTraits mpich;
  if (family == MpiFamily::OpenMpi) return open_mpi();
  if (family == MpiFamily::IntelMpi) return intel_mpi();
  return family == MpiFamily::CrayMpich ? cray_mpich() : mpich;
}

}  // namespace fabric_diag

#include "stack/library.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

class CrayMpich : public MpiTraits {
  // It names no device. Its two builds lie in folders called ofi and ucx.
  Stack stack_without_rdma(const NodeSnapshot& node, const StackFacts& /*facts*/) const override {
    return contains(node.mpi.library.path, "/ucx/") ? Stack::Ucx : Stack::Ofi;
  }

  std::vector<Setting> provider_settings(const NodeSnapshot& node) const override {
    return {variable_setting(node, "MPICH_OFI_USE_PROVIDER")};
  }
  bool brings_libfabric() const override { return true; }

  // That is how it usually runs.
  bool ranks_may_differ_in_rail(const NodeSnapshot& /*node*/) const override { return true; }
};

}  // namespace

const MpiTraits& cray_mpich() {
  static const CrayMpich library;
  return library;
}

void fit_cray_settings_to_probe(Variables& environment) {
  // It needs libmpi_gtl_*, which a program without GPU buffers does not link.
  if (environment.count("MPICH_GPU_SUPPORT_ENABLED") != 0) {
    environment["MPICH_GPU_SUPPORT_ENABLED"] = "0";
  }
  // These choose adapters by the application's GPUs, binding and local ranks, and a rail has one.
  for (const char* name : {"MPICH_OFI_NIC_POLICY", "MPICH_OFI_NIC_MAPPING", "MPICH_OFI_NUM_NICS"}) {
    environment.erase(name);
  }
}

}  // namespace fabric_diag

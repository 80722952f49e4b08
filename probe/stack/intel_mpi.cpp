#include "stack/library.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

class IntelMpi : public MpiTraits {
  Stack stack_without_rdma(const NodeSnapshot& node, const StackFacts& facts) const override {
    return is_legacy_intel(node, facts) ? Stack::IntelLegacy : Stack::Ofi;
  }

  void plan_rdma(const NodeSnapshot& node, const StackFacts& facts, const NamedPort& port,
                 Plan& plan) const override {
    MpiTraits::plan_rdma(node, facts, port, plan);
    const Setting fabric = intel_fabric_setting(node);
    if (plan.stack == Stack::IntelLegacy && intel_fabric(fabric) == "tcp")
      plan.obstacles = {setting_obstacle(Layer::Mpi, fabric, "asks for TCP", fabric.undo())};
  }

  std::vector<Setting> provider_settings(const NodeSnapshot& node) const override {
    return {variable_setting(node, "I_MPI_OFI_PROVIDER")};
  }
  bool brings_libfabric() const override { return true; }

  // The ranks must agree on the level, and only rank 0 prints at this one.
  Variables logging_variables(bool /*first_node*/) const override { return {{"I_MPI_DEBUG", "2"}}; }
};

}  // namespace

const MpiTraits& intel_mpi() {
  static const IntelMpi library;
  return library;
}

bool is_legacy_intel(const NodeSnapshot& node, const StackFacts& facts) {
  return node.mpi.family == MpiFamily::IntelMpi && facts.version[0] > 0 && facts.version[0] < 2019;
}

Setting intel_fabric_setting(const NodeSnapshot& node) {
  for (const char* variable : {"I_MPI_FABRICS", "I_MPI_DEVICE"}) {
    Setting setting = variable_setting(node, variable);
    if (setting.is_set()) return setting;
  }
  return variable_setting(node, "I_MPI_FABRICS_LIST");
}

std::string intel_fabric(const Setting& setting) {
  const auto words = split(to_lower(setting.value), ":, ");
  if (words.empty()) return "";
  if (setting.variable == "I_MPI_FABRICS") return words.back();
  if (is_one_of(words.front(), {"sock", "ssm"})) return "tcp";
  return is_one_of(words.front(), {"rdma", "rdssm"}) ? "dapl" : words.front();
}

}  // namespace fabric_diag

#include <fmt/core.h>

#include "stack/libfabric.hpp"
#include "stack/library.hpp"
#include "stack/ucx.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// `package` is what configure calls the library behind the component.
Obstacles component_obstacles(const NodeSnapshot& node, const StackFacts& facts,
                              const std::string& framework, const std::string& name,
                              const std::string& package) {
  if (facts.lacks_component(framework, name)) {
    return {{Layer::Mpi, fmt::format("`ompi_info` lists no {} {} component", name, framework),
             "load an Open MPI built --with-" + package}};
  }
  const Setting list = mca_setting(node, framework);
  if (list.allows(name)) return {};
  return {setting_obstacle(Layer::Mpi, list, fmt::format("rules out the {} {}", name, framework),
                           list.change_to(name))};
}

Obstacles mtl_obstacles(const NodeSnapshot& node, const StackFacts& facts, const NamedPort& port,
                        Stack mtl) {
  Obstacles found = component_obstacles(node, facts, "pml", "cm", "ofi");
  const std::string name = mtl == Stack::Psm ? "psm2" : "ofi";
  append(found, component_obstacles(node, facts, "mtl", name, name));
  if (mtl == Stack::Ofi) append(found, ofi_obstacles(node, facts, port));
  return found;
}

bool btl_drives(const NodeSnapshot& node, const StackFacts& facts, const NamedPort& port) {
  const Setting btl = mca_setting(node, "btl");
  if (btl.includes() && (btl.allows("uct") || btl.allows("ofi") || btl.allows("usnic")))
    return true;
  // Open MPI 4 keeps openib off InfiniBand unless asked, and 5 has no openib.
  const Setting on_ib = mca_setting(node, "btl_openib_allow_ib");
  const bool fits = facts.version[0] < 4 || port.port->link_layer == LinkLayer::Ethernet ||
                    (on_ib.is_set() && !means_off(on_ib.value));
  return fits && facts.version[0] < 5 && btl.allows("openib") &&
         !facts.lacks_component("btl", "openib");
}

// Mellanox's builds set both to "any", and leave ob1 no btl. UCX is then taken even for TCP.
bool always_takes_ucx(const NodeSnapshot& node, const StackFacts& facts) {
  const auto is_any = [&](const std::string& list) {
    return mca_setting(node, "pml_ucx_" + list).value == "any" ||
           mca_setting(node, "opal_common_ucx_" + list).value == "any";
  };
  return is_any("tls") && is_any("devices") && mca_setting(node, "pml").allows("ucx") &&
         !facts.lacks_component("pml", "ucx");
}

// Since 4.1.1, UCX ranks below ob1 on the Ethernet cards of other vendors.
Obstacles ucx_priority_obstacles(const NodeSnapshot& node, const StackFacts& facts,
                                 const NamedPort& port) {
  const std::string& driver = port.device->pci.driver;
  const Setting pml = mca_setting(node, "pml");
  if (!port.on_ethernet() || driver.empty() || starts_with(driver, "mlx") || !pml.allows("ob1") ||
      facts.version < Version{4, 1, 1} || mca_setting(node, "pml_ucx_devices").is_set() ||
      mca_setting(node, "opal_common_ucx_devices").is_set()) {
    return {};
  }
  return {{Layer::Mpi, "Open MPI prefers UCX only on Mellanox's adapters", pml.change_to("ucx")}};
}

class OpenMpi : public MpiTraits {
  Stack stack_without_rdma(const NodeSnapshot& node, const StackFacts& facts) const override {
    const Setting pml = mca_setting(node, "pml");
    if (always_takes_ucx(node, facts)) return Stack::Ucx;
    if (pml.allows("ob1")) return Stack::Btl;
    if (pml.allows("ucx")) return Stack::Ucx;
    return mca_setting(node, "mtl").allows("ofi") ? Stack::Ofi : Stack::Psm;
  }

  // Open MPI takes the first driver that works. When none does, the one made for the fabric, or the
  // one that the user insists on, has the explanation.
  void plan_rdma(const NodeSnapshot& node, const StackFacts& facts, const NamedPort& port,
                 Plan& plan) const override {
    std::vector<Stack> drivers = {Stack::Ofi};
    const LinkLayer layer = port.port->link_layer;
    if (layer == LinkLayer::OmniPath) drivers = {Stack::Psm, Stack::Ofi, Stack::Ucx};
    if (layer == LinkLayer::InfiniBand || layer == LinkLayer::Ethernet) {
      drivers = {Stack::Ucx, Stack::Ofi};
      if (always_takes_ucx(node, facts)) drivers.pop_back();
    }
    const bool insists_on_cm = mca_setting(node, "pml").allows_only("cm");
    for (const Stack driver : drivers) {
      Obstacles found;
      if (driver == Stack::Ucx) {
        found = component_obstacles(node, facts, "pml", "ucx", "ucx");
        append(found, ucx_obstacles(node, facts, port));
        if (found.empty()) found = ucx_priority_obstacles(node, facts, port);
      } else {
        found = mtl_obstacles(node, facts, port, driver);
      }
      if (found.empty()) {
        plan.stack = driver;
        plan.obstacles.clear();
        return;
      }
      if (plan.obstacles.empty() && !(insists_on_cm && driver == Stack::Ucx))
        plan.obstacles = found;
    }
    if (plan.stack == Stack::Btl && btl_drives(node, facts, port)) plan.obstacles.clear();
  }

  std::vector<Setting> provider_settings(const NodeSnapshot& node) const override {
    return {mca_setting(node, "mtl_ofi_provider_include"),
            mca_setting(node, "opal_common_ofi_provider_include")};
  }

  Variables logging_variables(bool first_node) const override {
    if (!first_node) return {};
    return {{"OMPI_MCA_pml_base_verbose", "10"},
            {"OMPI_MCA_btl_base_verbose", "1"},
            {"OMPI_MCA_mtl_base_verbose", "10"},
            {"OMPI_MCA_opal_common_ofi_verbose", "1"},
            {"UCX_LOG_LEVEL", "info"}};
  }

  // Only over PSM2 does it connect all ranks at once.
  bool ranks_may_differ_in_rail(const NodeSnapshot& node) const override {
    const auto port = best_port(node);
    return !port || port->port->link_layer != LinkLayer::OmniPath;
  }
};

}  // namespace

const MpiTraits& open_mpi() {
  static const OpenMpi library;
  return library;
}

}  // namespace fabric_diag

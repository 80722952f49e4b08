#include "stack/rail_variables.hpp"

#include "stack/hardware.hpp"
#include "support/text.hpp"

namespace fabric_diag {

Variables rail_variables(const NodeSnapshot& node, const std::string& device) {
  Variables variables{{"UCX_NET_DEVICES", device}};
  for (const NamedPort& port : all_ports(node)) {
    if (port.name != device) continue;
    const std::string& adapter = port.device->name;
    variables["OMPI_MCA_btl_openib_if_include"] = device;
    variables["FI_VERBS_DEVICE_NAME"] = variables["PSM3_NIC"] = variables["MV2_IBA_HCA"] = adapter;
    if (port.is_efa()) variables["FI_EFA_IFACE"] = adapter;
    if (port.port->link_layer == LinkLayer::Slingshot) {
      variables["FI_CXI_DEVICE_NAME"] = adapter;
      if (node.environment.count("FI_LNX_PROV_LINKS") != 0) {
        variables["FI_LNX_PROV_LINKS"] = "shm+cxi:" + adapter;
      }
    }
    if (port.port->link_layer == LinkLayer::OmniPath && starts_with(adapter, "hfi")) {
      variables["HFI_UNIT"] = variables["FI_OPX_HFI_SELECT"] =
          adapter.substr(adapter.find('_') + 1);
      variables["PSM2_MULTIRAIL"] = "0";
    }
    return variables;
  }
  variables["OMPI_MCA_btl_tcp_if_include"] = variables["FI_TCP_IFACE"] = device;
  return variables;
}

}  // namespace fabric_diag

#include "stack/intent.hpp"

#include <algorithm>

#include "stack/libfabric.hpp"
#include "stack/nccl.hpp"
#include "stack/ucx.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool settings_ask_for_rdma(const NodeSnapshot& node) {
  for (const Setting& setting :
       {ucx_setting(node, "UCX_IB_GID_INDEX"), ucx_setting(node, "UCX_IB_TRAFFIC_CLASS"),
        mca_setting(node, "btl_openib_gid_index"), mca_setting(node, "btl_openib_cpc_include"),
        variable_setting(node, "FI_VERBS_GID_IDX"), variable_setting(node, "FI_VERBS_IFACE"),
        nccl_setting(node, "NCCL_IB_GID_INDEX"), nccl_setting(node, "NCCL_IB_HCA"),
        variable_setting(node, "MV2_USE_RoCE")}) {
    if (setting.is_set()) return true;
  }
  if (ucx_setting(node, "UCX_NET_DEVICES").includes() && !ucx_ports(node, {}).empty()) return true;
  const Setting tls = ucx_setting(node, "UCX_TLS");
  for (const std::string& transport : ucx_transports_meant("ib")) {
    if (tls.includes() && ucx_tls_allows(tls, transport)) return true;
  }
  const auto settings = provider_settings(node);
  return std::any_of(settings.begin(), settings.end(), [&](const Setting& setting) {
    return setting.includes() && is_one_of("verbs", providers_named(node, setting));
  });
}

template <class Predicate>
std::vector<NamedPort> active_ports_if(const NodeSnapshot& node, Predicate wanted) {
  std::vector<NamedPort> ports;
  for (const NamedPort& port : active_ports(node)) {
    if (wanted(port)) ports.push_back(port);
  }
  return ports;
}

}  // namespace

bool is_expected_for_rdma(const NamedPort& port, const Expectations& expect) {
  return std::any_of(expect.devices.begin(), expect.devices.end(), [&](const std::string& name) {
    return port.on_ethernet() ? name == port.name || name == port.device->name
                              : port.is_called(name);
  });
}

bool has_rdma_fabric(const NodeSnapshot& node, const Expectations& expect) {
  const auto ports = active_ports(node);
  const auto is_meant = [&](const NamedPort& port) {
    return !port.on_ethernet() || is_expected_for_rdma(port, expect);
  };
  return std::any_of(ports.begin(), ports.end(), is_meant) ||
         (!ports.empty() && settings_ask_for_rdma(node));
}

std::vector<NamedPort> chosen_ports(const NodeSnapshot& node, const Expectations& expect) {
  const Setting ucx = ucx_setting(node, "UCX_NET_DEVICES");
  if (const auto ports = ucx_ports(node, {}); !node.nccl && ucx.is_set() && !ports.empty()) {
    return ucx.includes() ? ports : compute_ports(ports);
  }
  for (const char* variable : {"FI_EFA_IFACE", "FI_CXI_DEVICE_NAME"}) {
    const auto names = variable_setting(node, variable).names();
    const auto named = [&](const NamedPort& port) { return is_one_of(port.device->name, names); };
    if (auto ports = active_ports_if(node, named); !ports.empty()) return ports;
  }
  const Setting nccl = nccl_setting(node, "NCCL_IB_HCA");
  const auto for_nccl = [&](const NamedPort& port) { return nccl_list_allows(nccl, port); };
  if (const auto ports = active_ports_if(node, for_nccl); !ports.empty()) {
    // Even a whole name is a prefix: mlx5_1 also takes mlx5_10.
    return starts_with(nccl.value, "=") ? ports : compute_ports(ports);
  }
  const auto expected = active_ports_if(node, [&](const NamedPort& port) {
    return std::any_of(expect.devices.begin(), expect.devices.end(),
                       [&](const std::string& name) { return port.is_called(name); });
  });
  return expected.empty() ? compute_ports(active_ports(node)) : expected;
}

}  // namespace fabric_diag

// The parts of the rule for bad-transport-setting: one for each library's settings.
#pragma once

#include "diagnose/case.hpp"

namespace fabric_diag {

struct BadSetting {
  Setting setting;
  std::string problem;  // continues the setting's name: "names mlx5_9:1, which does not exist"
  std::string present;  // what there is instead
  std::string fix;
  bool breaks = false;  // it leaves this node's MPI no way to other nodes
  std::string device{};
};
using BadSettings = std::vector<BadSetting>;

BadSettings bad_open_mpi_settings(const NodeCase& one, bool spans_nodes);
BadSettings bad_ucx_settings(const NodeCase& one, bool spans_nodes);
BadSettings bad_libfabric_settings(const NodeCase& one);
BadSettings bad_intel_settings(const NodeCase& one, bool spans_nodes);
BadSettings bad_nccl_settings(const NodeCase& one);
// The part of that which holds beside an MPI too.
BadSettings bad_nccl_network(const NodeSnapshot& node);

// Why MPI cannot use the interface of that name; "" if it can.
std::string interface_problem(const NodeSnapshot& node, const std::string& name);
// "usable here: mlx5_0:1, ib0".
std::string devices_present(const Lines& names);

Finding bad_setting_finding(const Case& job, const BadSetting& bad);

}  // namespace fabric_diag

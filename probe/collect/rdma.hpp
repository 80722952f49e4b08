// Verbs devices: InfiniBand, RoCE, iWARP, Omni-Path and EFA.
#pragma once

#include "model/devices.hpp"
#include "support/files.hpp"

namespace fabric_diag {

std::vector<RdmaDevice> read_verbs_devices(const Path& root);

// Their rates in Gb/s, by name: "mlx5_0:1".
std::map<std::string, double> active_verbs_ports(const Path& root);

void sample_verbs_ports(const Path& root, CounterSample& sample);

}  // namespace fabric_diag

// HPE Slingshot adapters, which have a sysfs class of their own and one port each.
#pragma once

#include "model/devices.hpp"
#include "support/files.hpp"

namespace fabric_diag {

std::vector<RdmaDevice> read_slingshot_devices(const Path& root);

void sample_slingshot_ports(const Path& root, CounterSample& sample);

}  // namespace fabric_diag

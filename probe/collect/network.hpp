#pragma once

#include "collect/addresses.hpp"
#include "model/devices.hpp"
#include "support/files.hpp"

namespace fabric_diag {

std::vector<NetInterface> read_interfaces(const Path& root, const InterfaceAddresses& addresses);

void sample_interfaces(const Path& root, CounterSample& sample);

}  // namespace fabric_diag

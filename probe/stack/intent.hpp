// What the job and the site mean the RDMA ports for, as far as their settings show.
#pragma once

#include "stack/hardware.hpp"
#include "stack/plan.hpp"

namespace fabric_diag {

// By the name of the port or its device. That of an Ethernet interface leaves open whether the site
// means TCP or RoCE on it.
bool is_expected_for_rdma(const NamedPort& port, const Expectations& expect);

// Whether the node has a port that is meant for RDMA. Most Ethernet cards offer RoCE or iWARP
// unasked, in networks that were never set up for it, so there a setting has to speak of it.
bool has_rdma_fabric(const NodeSnapshot& node, const Expectations& expect);

// The active ports that the job's settings, else the site's expectation, leave; the compute ports
// among them, unless each was named.
std::vector<NamedPort> chosen_ports(const NodeSnapshot& node, const Expectations& expect);

}  // namespace fabric_diag

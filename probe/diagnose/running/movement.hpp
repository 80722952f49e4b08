// The bytes that an inspected job moved during the window.
#pragma once

#include "model/diagnosis.hpp"

namespace fabric_diag {

// The devices whose counters rose by more than an idle node's chatter, in bytes a second. A counter
// also counts what other jobs send.
std::map<std::string, double> moving_interfaces(const NodeWatch& watch);
std::map<std::string, double> moving_ports(const NodeWatch& watch);

// What the ranks' own connections carried, and the RDMA ports if a rank has one open, for each
// node.
double mean_job_bytes_per_second(const Inspection& inspection);
// False where the ranks may have sent what nothing here counts.
bool traffic_is_visible(const NodeWatch& watch);

struct AddressPlace {
  std::string node;
  std::string interface;
};
// An address that several nodes have is given with the first.
std::map<std::string, AddressPlace> places_of_addresses(const std::vector<NodeSnapshot>& nodes);

// From the nodes on which enough bytes moved to tell.
Transport inspected_transport(const Evidence& evidence);

}  // namespace fabric_diag

// A node's network hardware, as sysfs describes it. Zero or "" means that sysfs did not say.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/fields.hpp"
#include "model/shared_map.hpp"

namespace fabric_diag {

using Counters = SharedMap<std::uint64_t>;

// By how much each has risen, of those that have.
inline Counters rises_in(const Counters& earlier, const Counters& later) {
  Counters rises;
  for (const auto& [name, count] : later) {
    const auto was = earlier.find(name);
    if (was != earlier.end() && count > was->second) rises[name] = count - was->second;
  }
  return rises;
}

struct PcieHop {
  std::string address;
  double speed_GTps = 0;
  double max_speed_GTps = 0;
  int width = 0;
  int max_width = 0;
  FD_FIELDS(address, speed_GTps, max_speed_GTps, width, max_width)
};

struct PciPlace {
  std::string address;
  std::string driver;
  std::string local_cpus;     // a CPU list such as "0-15,32-47"
  std::vector<PcieHop> path;  // the adapter first, then each bridge up to the root port
  FD_FIELDS(address, driver, local_cpus, path)
};

enum class InterfaceKind { Ethernet, Loopback, Ipoib, Bridge, Bond, Vlan, Other };
FD_NAMES(InterfaceKind, "ethernet", "loopback", "ipoib", "bridge", "bond", "vlan", "other")

struct NetInterface {
  std::string name;
  InterfaceKind kind = InterfaceKind::Ethernet;
  bool up = false;       // administratively
  bool carrier = false;  // the link is there
  int mtu = 0;
  int speed_Mbps = 0;
  std::string mac;
  std::vector<std::string> addresses;  // with prefix length: "10.0.0.1/24"
  std::vector<std::string> lower;      // a bond's or bridge's members, a VLAN's parent
  PciPlace pci;
  Counters counters;
  FD_FIELDS(name, kind, up, carrier, mtu, speed_Mbps, mac, addresses, lower, pci, counters)
};

enum class PortState { Unknown, Down, Init, Armed, Active };
FD_NAMES(PortState, "unknown", "down", "init", "armed", "active")

enum class LinkLayer { Unknown, InfiniBand, Ethernet, OmniPath, Slingshot };
FD_NAMES(LinkLayer, "unknown", "infiniband", "ethernet", "omni-path", "slingshot")

struct Gid {
  int index = 0;
  std::string value;
  std::string type;  // "IB/RoCE v1" or "RoCE v2"
  std::string interface;
  FD_FIELDS(index, value, type, interface)
};

struct RdmaPort {
  int number = 1;
  PortState state = PortState::Unknown;
  std::string physical_state;  // "LinkUp", "Polling", "Disabled"
  LinkLayer link_layer = LinkLayer::Unknown;
  double rate_Gbps = 0;
  std::string rate_name;  // "4X HDR"
  std::string lid;
  std::string sm_lid;
  std::vector<Gid> gids;                // the entries in use
  std::vector<std::string> interfaces;  // IPoIB or Ethernet interfaces on this port
  Counters counters;                    // counters/ and hw_counters/, under the kernel's names
  FD_FIELDS(number, state, physical_state, link_layer, rate_Gbps, rate_name, lid, sm_lid, gids,
            interfaces, counters)
};

// A verbs device, or a Slingshot (cxi) one.
struct RdmaDevice {
  std::string name;
  std::string model;
  std::string board_id;
  std::string firmware;
  std::string node_guid;
  std::string system_guid;
  PciPlace pci;
  std::vector<RdmaPort> ports;
  FD_FIELDS(name, model, board_id, firmware, node_guid, system_guid, pci, ports)
};

// Byte counts at one moment, by interface ("ib0") and by RDMA port ("mlx5_0:1").
struct TrafficCount {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  FD_FIELDS(sent, received)
};

struct CounterSample {
  double seconds = 0;  // on the node's monotonic clock
  std::map<std::string, TrafficCount> interfaces;
  std::map<std::string, TrafficCount> rdma_ports;
  std::map<std::string, Counters> errors;  // by interface and by RDMA port
  // Likewise: carrier changes, and packets that were out of order or sent again. Load raises some.
  std::map<std::string, Counters> recoveries = {};
  FD_FIELDS(seconds, interfaces, rdma_ports, errors, recoveries)
};

}  // namespace fabric_diag

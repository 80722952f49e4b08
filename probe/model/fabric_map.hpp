// An InfiniBand subnet, as `fabric-diag map` saves it.
#pragma once

#include <map>
#include <optional>

#include "model/wiring.hpp"

namespace fabric_diag {

struct MapDevice {
  std::uint64_t guid = 0;
  std::string description;  // "cn1 mlx5_0", as the device gives it
  bool is_switch = false;
  std::uint32_t model = 0;  // the device id
  int lid = 0;              // of a switch
  std::string routes = {};  // of a switch: its forwarding table, by LID
  FD_FIELDS(guid, description, is_switch, model, lid, routes)
};

struct MapEnd {
  std::uint32_t device = 0;
  int port = 0;
  int lid = 0;                                       // of an adapter's port
  std::map<std::string, std::uint64_t> errors = {};  // the counters that are not zero
  FD_FIELDS(device, port, lid, errors)
};

// `from` is the adapter if it has one, and else the leaf switch if it has one.
struct MapLink {
  MapEnd from;
  MapEnd to;
  int lanes = 0;
  std::string speed;  // "EDR"; "" when unknown
  FD_FIELDS(from, to, lanes, speed)
};

struct FabricMap {
  std::string made;  // UTC, ISO 8601
  std::vector<MapDevice> devices;
  std::vector<MapLink> links;
  bool has_errors_counted = false;
  FD_FIELDS(made, devices, links, has_errors_counted)
};

// From the slowest.
inline constexpr auto kLinkSpeeds =
    name_list("SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR");

}  // namespace fabric_diag

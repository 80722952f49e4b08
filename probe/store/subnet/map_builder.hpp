// Puts a map together from what dumps say, in any order, and checks that nothing is missing.
#pragma once

#include <unordered_map>

#include "model/fabric_map.hpp"

namespace fabric_diag {

// Each `place` is "FILE:LINE", for a message about what was said there.
class MapBuilder {
 public:
  struct Port {
    std::uint64_t guid = 0;  // of the device
    int number = 0;
  };

  void add_device(MapDevice device);
  // Once from each end. `lid` and `port_guid` are those of `from`, if it is an adapter's.
  void add_link(Port from, Port to, int lid, std::uint64_t port_guid, int lanes, std::string speed,
                const std::string& place);
  // `is_whole` if the dump has marked its end.
  void add_routes(std::uint64_t guid, std::string routes, bool is_whole, const std::string& place);
  // The GUID is a switch's, or that of an adapter's port.
  void add_errors(Port port, const std::string& counter, std::uint64_t count);
  void note_errors_counted() { map_.has_errors_counted = true; }

  // Throws std::runtime_error.
  FabricMap finish();

 private:
  using PortKey = std::pair<std::uint64_t, int>;
  struct HalfLink {
    PortKey to;
    int lid = 0;
    std::uint64_t port_guid = 0;
    int lanes = 0;
    std::string speed;
    std::string place;
  };
  struct Table {
    std::string routes;
    bool is_whole = false;
    std::string place;
  };

  void join_links();
  void hand_out_routes();

  FabricMap map_;
  std::unordered_map<std::uint64_t, std::uint32_t> devices_;
  std::map<PortKey, HalfLink> halves_;
  std::map<std::uint64_t, Table> tables_;
  std::string last_table_place_;
  std::map<PortKey, std::map<std::string, std::uint64_t>> errors_;
};

}  // namespace fabric_diag

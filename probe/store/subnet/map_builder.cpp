#include "store/subnet/map_builder.hpp"

#include <fmt/core.h>

#include <set>
#include <stdexcept>
#include <tuple>

namespace fabric_diag {
namespace {

[[noreturn]] void refuse_at(const std::string& place, const std::string& cause) {
  throw std::runtime_error(fmt::format("{}: {}", place, cause));
}

}  // namespace

void MapBuilder::add_device(MapDevice device) {
  if (devices_.try_emplace(device.guid, map_.devices.size()).second)
    map_.devices.push_back(std::move(device));
}

void MapBuilder::add_link(Port from, Port to, int lid, std::uint64_t port_guid, int lanes,
                          std::string speed, const std::string& place) {
  const PortKey far(to.guid, to.number);
  const auto [known, is_new] = halves_.try_emplace(
      {from.guid, from.number}, HalfLink{far, lid, port_guid, lanes, std::move(speed), place});
  if (known->second.to != far)
    refuse_at(place, "this port leads elsewhere in " + known->second.place);
}

void MapBuilder::add_routes(std::uint64_t guid, std::string routes, bool is_whole,
                            const std::string& place) {
  tables_[guid] = {std::move(routes), is_whole, place};
  last_table_place_ = place;
}

void MapBuilder::add_errors(Port port, const std::string& counter, std::uint64_t count) {
  errors_[{port.guid, port.number}][counter] = count;
}

void MapBuilder::join_links() {
  const auto is_switch = [&](const PortKey& port) {
    return map_.devices[devices_.at(port.first)].is_switch;
  };
  const auto end_at = [&](const PortKey& port, const HalfLink& half) {
    return MapEnd{devices_.at(port.first), port.second, is_switch(port) ? 0 : half.lid,
                  errors_[{is_switch(port) ? port.first : half.port_guid, port.second}]};
  };
  std::set<std::uint64_t> leaves;
  for (const auto& [port, half] : halves_) {
    if (!is_switch(port)) leaves.insert(half.to.first);
  }
  for (const auto& [port, half] : halves_) {
    const auto back = halves_.find(half.to);
    if (back == halves_.end() || back->second.to != port) {
      refuse_at(half.place,
                fmt::format("this cable's other end, port {} of {:#x}, is missing; the dump is cut",
                            half.to.second, half.to.first));
    }
    const auto order = [&](const PortKey& one) {
      return std::tuple(is_switch(one), leaves.count(one.first) == 0, one);
    };
    if (order(port) < order(half.to))
      map_.links.push_back(
          {end_at(port, half), end_at(half.to, back->second), half.lanes, half.speed});
  }
}

void MapBuilder::hand_out_routes() {
  int highest_lid = 0;
  for (const MapLink& link : map_.links) highest_lid = std::max(highest_lid, link.from.lid);
  for (auto& [guid, table] : tables_) {
    const auto device = devices_.find(guid);
    if (device == devices_.end() || !map_.devices[device->second].is_switch) {
      refuse_at(table.place,
                fmt::format("the cables' dump has no switch {:#x}; save both at one time", guid));
    }
    if (!table.is_whole && port_in(table.routes, highest_lid) == kNoRoute)
      refuse_at(table.place,
                fmt::format("the table ends before LID {}; the dump is cut", highest_lid));
    map_.devices[device->second].routes = std::move(table.routes);
  }
  for (const MapDevice& device : map_.devices) {
    if (device.is_switch && !tables_.empty() && tables_.count(device.guid) == 0) {
      refuse_at(last_table_place_,
                fmt::format("no table follows for switch {:#x} ({}); the dump is cut", device.guid,
                            device.description));
    }
  }
}

FabricMap MapBuilder::finish() {
  if (halves_.empty()) {
    throw std::runtime_error(
        "no cable was listed; give the output of ibnetdiscover, or OpenSM's opensm-subnet.lst");
  }
  join_links();
  hand_out_routes();
  return std::move(map_);
}

}  // namespace fabric_diag

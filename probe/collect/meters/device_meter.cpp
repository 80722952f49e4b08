#include "collect/meters/device_meter.hpp"

#include <set>
#include <utility>

#include "collect/addresses.hpp"
#include "collect/network.hpp"
#include "collect/rdma.hpp"
#include "collect/slingshot.hpp"
#include "collect/snapshot.hpp"
#include "collect/sysfs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::vector<NetInterface> interfaces_worth_watching(const Path& root) {
  const std::vector<NetInterface> all = read_interfaces(root, live_addresses());
  // The link to a node's management controller has no other address, and drops when that restarts.
  const auto is_routable = [](const std::string& address) {
    return !starts_with(address, "fe80") && !starts_with(address, "169.254.");
  };
  std::set<std::string> wanted;
  for (std::size_t known = SIZE_MAX; known != wanted.size();) {
    known = wanted.size();
    for (const NetInterface& one : all) {
      if (!one.carrier || one.kind == InterfaceKind::Loopback || one.kind == InterfaceKind::Bridge)
        continue;
      if (wanted.count(one.name) == 0 &&
          std::none_of(one.addresses.begin(), one.addresses.end(), is_routable))
        continue;
      wanted.insert(one.name);
      wanted.insert(one.lower.begin(), one.lower.end());
    }
  }
  std::vector<NetInterface> kept;
  std::copy_if(all.begin(), all.end(), std::back_inserter(kept),
               [&](const NetInterface& one) { return one.carrier && wanted.count(one.name) != 0; });
  return kept;
}

std::map<std::string, double> active_port_rates(const Path& root) {
  std::map<std::string, double> rates = active_verbs_ports(root);
  for (const RdmaDevice& device : read_slingshot_devices(root)) {
    const RdmaPort& port = device.ports.front();
    if (port.state == PortState::Active) rates[device.name + ":1"] = port.rate_Gbps;
  }
  return rates;
}

// A counter that has fallen was reset, and one that is missing has not moved.
std::uint64_t bytes_between(const std::map<std::string, TrafficCount>& earlier,
                            const std::map<std::string, TrafficCount>& later,
                            const std::string& device, std::uint64_t TrafficCount::*way) {
  const auto first = earlier.find(device);
  const auto last = later.find(device);
  if (first == earlier.end() || last == later.end()) return 0;
  return std::max(last->second.*way, first->second.*way) - first->second.*way;
}

Counters rises_of_device(const std::map<std::string, Counters>& earlier,
                         const std::map<std::string, Counters>& later, const std::string& device) {
  if (earlier.count(device) == 0 || later.count(device) == 0) return {};
  return rises_in(earlier.at(device), later.at(device));
}

}  // namespace

DeviceMeter::DeviceMeter(Path root)
    : root_(std::move(root)),
      interfaces_(interfaces_worth_watching(root_)),
      port_rates_(active_port_rates(root_)),
      last_(sample_counters(root_)) {
  for (const NetInterface& one : interfaces_) interface_rates_[one.name] = one.speed_Mbps / 1000.0;
}

std::vector<std::string> DeviceMeter::addresses() const {
  std::vector<std::string> all;
  for (const NetInterface& interface : interfaces_) {
    for (const std::string& address : interface.addresses)
      all.push_back(address.substr(0, address.find('/')));
  }
  return all;
}

void DeviceMeter::read(LinkSample& sample) {
  earlier_ = std::exchange(last_, sample_counters(root_));
  const auto rate_of = [&](auto kind, const std::string& device) {
    const std::uint64_t bytes =
        bytes_between(earlier_.*kind, last_.*kind, device, &TrafficCount::sent) +
        bytes_between(earlier_.*kind, last_.*kind, device, &TrafficCount::received);
    return static_cast<float>(static_cast<double>(bytes) / (last_.seconds - earlier_.seconds));
  };
  const auto note = [&](DeviceChange change) {
    const bool is_slower = change.rate_Gbps > 0 && change.rate_Gbps < change.first_rate_Gbps;
    if (change.is_down || change.drops > 0 || is_slower || !change.errors.empty())
      sample.changes.push_back(std::move(change));
  };

  const std::map<std::string, double> active = active_port_rates(root_);
  for (const auto& [port, first_rate] : port_rates_) {
    sample.rdma += rate_of(&CounterSample::rdma_ports, port);
    Counters errors = rises_of_device(earlier_.errors, last_.errors, port);
    const std::uint64_t drops = errors.count("link_downed") != 0 ? errors["link_downed"] : 0;
    errors.erase("link_downed");
    const bool is_down = active.count(port) == 0;
    note({port, is_down, drops, is_down ? 0 : active.at(port), first_rate, std::move(errors)});
  }
  sample.all_devices = sample.rdma;
  for (const NetInterface& interface : interfaces_) {
    sample.all_devices += rate_of(&CounterSample::interfaces, interface.name);
    const Path folder = root_ / "sys/class/net" / interface.name;
    const bool is_down = read_integer(folder / "carrier") != 1;
    const std::uint64_t changes =
        rises_of_device(earlier_.recoveries, last_.recoveries, interface.name)["carrier_changes"];
    // To read the speed is a question to the firmware, and it changes only while the link is down.
    double& rate_Gbps = interface_rates_[interface.name];
    if (changes > 0) rate_Gbps = read_integer(folder / "speed") / 1000.0;
    note({interface.name, is_down, (changes + (is_down ? 1 : 0)) / 2, rate_Gbps,
          interface.speed_Mbps / 1000.0,
          rises_of_device(earlier_.errors, last_.errors, interface.name)});
  }
}

SendQueue DeviceMeter::queue_at(const std::string& address) const {
  SendQueue queue;
  const auto is_it = [&](const std::string& own) { return starts_with(own, address + "/"); };
  for (const NetInterface& interface : interfaces_) {
    if (std::none_of(interface.addresses.begin(), interface.addresses.end(), is_it)) continue;
    queue.device = interface.name;
    const std::uint64_t bytes =
        bytes_between(earlier_.interfaces, last_.interfaces, interface.name, &TrafficCount::sent);
    queue.sent =
        static_cast<float>(static_cast<double>(bytes) / (last_.seconds - earlier_.seconds));
    queue.nominal = static_cast<float>(interface.speed_Mbps) * 1e6F / 8;
  }
  return queue;
}

}  // namespace fabric_diag

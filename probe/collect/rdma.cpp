#include "collect/rdma.hpp"

#include "collect/pci.hpp"
#include "collect/sysfs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr const char* kVerbsClass = "sys/class/infiniband";

// The kernel fills a GID table from the bottom, so after this many free entries the rest are free.
constexpr int kFreeGidsAtEnd = 32;

struct ByteCounters {
  const char* folder;
  std::vector<std::string> sent;
  std::vector<std::string> received;
  std::uint64_t unit_bytes;
};

// The first that a port has are used.
const std::vector<ByteCounters>& byte_counter_choices() {
  static const std::vector<ByteCounters> choices = {
      {"counters", {"port_xmit_data"}, {"port_rcv_data"}, 4},
      {"hw_counters", {"tx_bytes"}, {"rx_bytes"}, 1},      // efa, bnxt_re
      {"hw_counters", {"sent_bytes"}, {"rcvd_bytes"}, 1},  // rxe
      // An older rxe counts only packets, which hold 1 KiB on the usual MTU.
      {"hw_counters", {"sent_pkts"}, {"rcvd_pkts"}, 1024},
      {"hw_counters",
       {"ip4OutOctets", "ip6OutOctets"},
       {"ip4InOctets", "ip6InOctets"},
       1},  // irdma
  };
  return choices;
}

// Omni-Path calls itself InfiniBand.
bool is_omni_path(const Path& device) {
  return starts_with(device.filename().native(), "hfi") ||
         starts_with(real_path(device / "device/driver").filename().native(), "hfi");
}

std::optional<TrafficCount> read_port_bytes(const Path& port, bool omni_path) {
  constexpr std::uint64_t kFlitBytes = 8;  // what it counts in place of InfiniBand's words
  for (const ByteCounters& choice : byte_counter_choices()) {
    const Counters sent = read_counters(port / choice.folder, choice.sent);
    if (sent.empty()) continue;
    const auto bytes = [&](const Counters& counters) {
      std::uint64_t sum = 0;
      for (const auto& [name, value] : counters) sum += value;
      return sum * (omni_path ? kFlitBytes : choice.unit_bytes);
    };
    return TrafficCount{bytes(sent), bytes(read_counters(port / choice.folder, choice.received))};
  }
  return std::nullopt;
}

// Only what a healthy link never counts: waits, discards and retransmissions also rise under load.
Counters read_port_errors(const Path& port) {
  Counters errors = read_counters(
      port / "counters", {"symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors",
                          "local_link_integrity_errors", "excessive_buffer_overrun_errors"});
  errors.merge(read_counters(port / "hw_counters", {"rx_icrc_encapsulated", "CRC_errors"}));
  return errors;
}

// Under the names of mlx5, bnxt_re and EFA.
Counters read_port_recoveries(const Path& port) {
  return read_counters(port / "hw_counters",
                       {"packet_seq_err", "local_ack_timeout_err", "roce_adp_retrans",
                        "seq_err_naks_rcvd", "to_retransmits", "retrans_timeout_events"});
}

// "4: ACTIVE" gives "ACTIVE".
std::string read_state_name(const Path& path) {
  const std::string text = read_attribute(path);
  return std::string(trim(std::string_view(text).substr(text.find(':') + 1)));
}

PortState port_state_named(const std::string& name) {
  if (name == "DOWN") return PortState::Down;
  if (name == "INIT") return PortState::Init;
  if (name == "ARMED") return PortState::Armed;
  return starts_with(name, "ACTIVE") ? PortState::Active : PortState::Unknown;
}

LinkLayer read_link_layer(const Path& port) {
  const std::string name = read_attribute(port / "link_layer");
  if (name == "InfiniBand") return LinkLayer::InfiniBand;
  return name == "Ethernet" ? LinkLayer::Ethernet : LinkLayer::Unknown;
}

// "200 Gb/sec (4X HDR)"
void read_rate(const Path& folder, RdmaPort& port) {
  const std::vector<std::string> parts = split(read_attribute(folder / "rate"), "()");
  if (parts.empty()) return;
  port.rate_Gbps = parse_number(parts[0].substr(0, parts[0].find(' '))).value_or(0);
  if (parts.size() > 1) port.rate_name = parts[1];
}

std::vector<Gid> read_gids(const Path& port) {
  std::vector<Gid> gids;
  if (!path_exists(port / "gids")) return gids;
  for (int index = 0, last_used = -1; index - last_used <= kFreeGidsAtEnd; ++index) {
    const std::string entry = std::to_string(index);
    const std::string value = read_attribute(port / "gids" / entry);
    // A free entry of an InfiniBand port still shows the subnet prefix.
    if (value.empty() || ends_with(value, "0000:0000:0000:0000")) continue;
    gids.push_back({index, value, read_attribute(port / "gid_attrs/types" / entry),
                    read_attribute(port / "gid_attrs/ndevs" / entry)});
    last_used = index;
  }
  return gids;
}

std::vector<std::string> read_port_interfaces(const Path& device, const RdmaPort& port,
                                              bool only_port) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    if (!name.empty() && !is_one_of(name, names)) names.push_back(name);
  };
  for (const Gid& gid : port.gids) add(gid.interface);
  add(read_attribute(device / "parent"));  // Soft-RoCE
  for (const std::string& name : list_folder(device / "device/net")) {
    if (only_port || read_integer(device / "device/net" / name / "dev_port") == port.number - 1) {
      add(name);
    }
  }
  return names;
}

RdmaPort read_port(const Path& folder, bool omni_path) {
  RdmaPort port;
  port.number = static_cast<int>(parse_unsigned(folder.filename().native()).value_or(1));
  port.state = port_state_named(read_state_name(folder / "state"));
  port.physical_state = read_state_name(folder / "phys_state");
  port.link_layer = omni_path ? LinkLayer::OmniPath : read_link_layer(folder);
  read_rate(folder, port);
  port.lid = read_attribute(folder / "lid");
  port.sm_lid = read_attribute(folder / "sm_lid");
  port.gids = read_gids(folder);
  for (const char* group : {"counters", "hw_counters"}) {
    port.counters.merge(read_counters(folder / group, list_folder(folder / group)));
  }
  port.counters.erase("lifespan");  // how long the kernel caches the others
  return port;
}

RdmaDevice read_verbs_device(const Path& folder) {
  RdmaDevice device;
  device.name = folder.filename();
  device.model = read_attribute(folder / "hca_type");
  device.board_id = read_attribute(folder / "board_id");
  device.firmware = read_attribute(folder / "fw_ver");
  device.node_guid = read_attribute(folder / "node_guid");
  device.system_guid = read_attribute(folder / "sys_image_guid");
  device.pci = read_pci_place(folder / "device");
  const std::vector<std::string> numbers = list_folder(folder / "ports");
  for (const std::string& number : numbers) {
    RdmaPort port = read_port(folder / "ports" / number, is_omni_path(folder));
    port.interfaces = read_port_interfaces(folder, port, numbers.size() == 1);
    device.ports.push_back(std::move(port));
  }
  return device;
}

}  // namespace

std::vector<RdmaDevice> read_verbs_devices(const Path& root) {
  std::vector<RdmaDevice> devices;
  for (const std::string& name : list_folder(root / kVerbsClass)) {
    devices.push_back(read_verbs_device(root / kVerbsClass / name));
  }
  return devices;
}

std::map<std::string, double> active_verbs_ports(const Path& root) {
  std::map<std::string, double> rates;
  for (const std::string& device : list_folder(root / kVerbsClass)) {
    const Path ports = root / kVerbsClass / device / "ports";
    for (const std::string& number : list_folder(ports)) {
      if (port_state_named(read_state_name(ports / number / "state")) != PortState::Active)
        continue;
      rates[device + ":" + number] = read_leading_number(ports / number / "rate");
    }
  }
  return rates;
}

void sample_verbs_ports(const Path& root, CounterSample& sample) {
  for (const std::string& device : list_folder(root / kVerbsClass)) {
    const Path ports = root / kVerbsClass / device / "ports";
    const bool omni_path = is_omni_path(ports.parent_path());
    for (const std::string& number : list_folder(ports)) {
      const std::string name = device + ":" + number;
      if (const auto bytes = read_port_bytes(ports / number, omni_path))
        sample.rdma_ports[name] = *bytes;
      Counters errors = read_port_errors(ports / number);
      if (!errors.empty()) sample.errors[name] = std::move(errors);
      Counters recoveries = read_port_recoveries(ports / number);
      if (!recoveries.empty()) sample.recoveries[name] = std::move(recoveries);
    }
  }
}

}  // namespace fabric_diag

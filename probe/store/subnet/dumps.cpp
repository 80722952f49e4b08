#include "store/subnet/dumps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "store/text_lines.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// The tables of the largest subnet, with their comments.
constexpr std::uint64_t kLargestDumpBytes = std::uint64_t{8} << 30;
constexpr std::uint64_t kHighestUnicastLid = 0xbfff;
constexpr std::uint64_t kHighestPort = 254;

// Waits and discards rise on a healthy fabric under load.
bool counts_link_errors(std::string_view counter) {
  constexpr auto kNames =
      name_list("SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter",
                "PortRcvErrors", "LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors");
  return std::find(kNames.begin(), kNames.end(), counter) != kNames.end();
}

bool says_nothing(std::string_view line) {
  constexpr auto kStarts = name_list(
      "#", "***",
      "ibwarn:", "vendid=", "sysimgguid=", "switchguid=", "caguid=", "rtguid=", "Chassis ",
      "Non-Chassis", "Hostname:", "Lid ", "Port ", "LID ", "Link info:", "DR path ");
  return line.empty() || std::any_of(kStarts.begin(), kStarts.end(),
                                     [&](auto start) { return starts_with(line, start); });
}

// OpenSM gives a lane's rate in Gb/s.
std::string speed_named_by_opensm(std::string_view rate) {
  constexpr auto kRates = name_list("2.5", "5", "10", "FDR10", "14", "25", "50", "100", "200");
  const auto* const found = std::find(kRates.begin(), kRates.end(), rate);
  return found == kRates.end() ? "" : std::string(kLinkSpeeds.at(found - kRates.begin()));
}

class DumpReader {
 public:
  DumpReader(const std::string& name, MapBuilder& builder) : name_(name), builder_(builder) {}

  void take(std::string_view line) {
    ++line_number_;
    rest_ = line = trim(line);
    if (starts_with(line, "0x")) return take_route();
    if (starts_with(line, "## Summary:")) {
      awaits_summary_ = false;
      return builder_.note_errors_counted();
    }
    if (says_nothing(line)) return;
    if (table_ && table_->has_end_mark) return end_table();
    if (table_) keep_table();
    if (starts_with(line, "[")) return take_port();
    if (starts_with(line, "{")) return take_opensm_link();
    if (starts_with(line, "GUID 0x")) return take_errors();
    const std::string_view word = line.substr(0, line.find_first_of(" \t="));
    if (word == "Switch" || word == "Ca" || word == "Rt") return take_device(word == "Switch");
    if (word == "devid") {
      model_ = static_cast<std::uint32_t>(number_after("0x", 16));
    } else if (word == "Unicast" || ends_with(word, "dump_ucast_routes:")) {
      table_ = {number_after(word == "Unicast" ? "guid 0x" : "Switch 0x", 16), word == "Unicast"};
    } else if (starts_with(line, "Errors for ")) {
      awaits_summary_ = true;
    } else {
      refuse("no dump of a subnet has such a line");
    }
  }

  void finish() {
    if (table_ && table_->has_end_mark) refuse("the table has no last line; the dump is cut");
    if (table_) keep_table();
    if (awaits_summary_) refuse("the counters have no summary; the dump is cut");
    if (line_number_ == 0) throw std::runtime_error(name_ + " is empty");
  }

 private:
  struct Table {
    std::uint64_t guid = 0;
    bool has_end_mark = false;
    std::string routes = {};
    std::uint64_t entries = 0;
  };

  std::string place() const { return fmt::format("{}:{}", name_, line_number_); }
  [[noreturn]] void refuse(const std::string& cause) const {
    throw std::runtime_error(fmt::format("{}: {}", place(), cause));
  }

  // Each of these goes on from where the last has stopped.
  std::string_view text_before(std::string_view mark, bool is_last = false) {
    const std::size_t at = is_last ? rest_.rfind(mark) : rest_.find(mark);
    if (at == std::string_view::npos)
      refuse(fmt::format("'{}' is missing; the line is cut or malformed", trim(mark)));
    const std::string_view before = rest_.substr(0, at);
    rest_.remove_prefix(at + mark.size());
    return before;
  }
  std::uint64_t number_after(std::string_view mark, int base = 10,
                             std::uint64_t most = UINT64_MAX) {
    text_before(mark);
    rest_ = trim(rest_);
    const std::string_view digits = rest_.substr(
        0, rest_.find_first_not_of(base == 10 ? "0123456789" : "0123456789abcdefABCDEF"));
    const auto number = parse_unsigned(digits, base);
    if (!number) refuse("a number is missing; the line is cut or malformed");
    if (*number > most) refuse(fmt::format("{} is too large for a port or a LID", digits));
    rest_.remove_prefix(digits.size());
    return *number;
  }
  int port_after(std::string_view mark, int base = 10) {
    return static_cast<int>(number_after(mark, base, kHighestPort));
  }
  int lid_after(std::string_view mark, int base = 10) {
    return static_cast<int>(number_after(mark, base, kHighestUnicastLid));
  }

  // Switch 36 "S-0002c903004c1234"  # "leaf1" enhanced port 0 lid 17 lmc 0
  void take_device(bool is_switch) {
    MapDevice device{number_after("-", 16), "", is_switch, model_};
    text_before("#");
    text_before("\"");
    device.description = text_before("\"", true);
    if (is_switch) device.lid = lid_after("lid ");
    device_ = {device.guid, is_switch};
    builder_.add_device(std::move(device));
  }

  // [5] "S-0002c903004c5678"[4]  # "spine1" lid 21 4xEDR
  // [1](2c903004c0001) "S-0002c903004c1234"[1]  # lid 1 lmc 0 "leaf1" lid 17 4xEDR
  void take_port() {
    if (!device_) refuse("a port comes before any device; the dump is cut");
    const auto [guid, is_switch] = *device_;
    const int port = port_after("[");
    const std::uint64_t port_guid = is_switch ? 0 : number_after("(", 16);
    const MapBuilder::Port far{number_after("-", 16), port_after("[")};
    const int lid = is_switch ? 0 : lid_after("lid ");
    text_before("\"", true);
    lid_after("lid ");
    const int lanes = port_after("");
    text_before("x");
    const std::string_view speed = rest_.substr(0, rest_.find_first_of(" \t"));
    const bool is_known =
        std::find(kLinkSpeeds.begin(), kLinkSpeeds.end(), speed) != kLinkSpeeds.end();
    if (speed.size() < 3) refuse("the link's speed is missing; the line is cut");
    builder_.add_link({guid, port}, far, lid, port_guid, lanes, std::string(is_known ? speed : ""),
                      place());
  }

  // { CA ... NodeGUID:.. PortGUID:.. DevID:.. {cn1 mlx5_0} LID:0001 PN:01 } { SW ... } PHY=4x
  // LOG=ACT SPD=25
  void take_opensm_link() {
    std::array<MapBuilder::Port, 2> ports;
    std::array<std::uint64_t, 2> port_guids{};
    std::array<int, 2> lids{};
    for (std::size_t end = 0; end < ports.size(); ++end) {
      text_before("{ ");
      MapDevice device;
      device.is_switch = starts_with(rest_, "SW");
      device.guid = number_after("NodeGUID:", 16);
      port_guids.at(end) = number_after("PortGUID:", 16);
      device.model = static_cast<std::uint32_t>(number_after("DevID:", 16));
      text_before("{");
      device.description = text_before("} LID");
      lids.at(end) = lid_after(":", 16);
      if (device.is_switch) device.lid = lids.at(end);
      ports.at(end) = {device.guid, port_after("PN:", 16)};
      builder_.add_device(std::move(device));
    }
    const int lanes = port_after("PHY=");
    text_before("SPD=");
    builder_.add_link(ports[0], ports[1], lids[0], port_guids[0], lanes,
                      speed_named_by_opensm(rest_), place());
  }

  // 0x0001 005 : (Channel Adapter ...), or in opensm.fdbs 0x0001 : 005 : 03 : yes
  void take_route() {
    if (!table_) refuse("a route comes before any switch; the dump is cut");
    const int lid = lid_after("0x", 16);
    if (contains(rest_.substr(0, 16), "UNREACHABLE")) return;
    set_port_in(table_->routes, lid,
                static_cast<int>(number_after(table_->has_end_mark ? "" : ":", 10, kNoRoute)));
    ++table_->entries;
  }

  // 24 valid lids dumped. Without "valid" the number is that of the highest LID.
  void end_table() {
    if (!ends_with(rest_, "lids dumped"))
      refuse("the table above has no last line; the dump is cut");
    if (contains(rest_, "valid") && number_after("") != table_->entries)
      refuse(
          fmt::format("the table has {} routes, and says it has more or fewer", table_->entries));
    keep_table();
  }
  void keep_table() {
    builder_.add_routes(table_->guid, std::move(table_->routes), table_->has_end_mark, place());
    table_.reset();
  }

  // GUID 0x200000 port 6: [SymbolErrorCounter == 77] [PortXmitWait == 9]
  void take_errors() {
    const std::uint64_t guid = number_after("0x", 16);
    if (contains(rest_, "port ALL")) return;
    const int port = port_after("port ");
    while (contains(rest_, "[")) {
      text_before("[");
      const std::string counter(text_before(" "));
      const std::uint64_t count = number_after("==");
      if (counts_link_errors(counter)) builder_.add_errors({guid, port}, counter, count);
    }
  }

  const std::string& name_;
  MapBuilder& builder_;
  std::size_t line_number_ = 0;
  std::string_view rest_;
  std::uint32_t model_ = 0;
  std::optional<std::pair<std::uint64_t, bool>> device_;  // its GUID, and whether it is a switch
  std::optional<Table> table_;
  bool awaits_summary_ = false;
};

}  // namespace

void read_subnet_dump(const Path& file, const std::string& name, MapBuilder& builder) {
  TextLines lines(file, kLargestDumpBytes);
  DumpReader reader(name, builder);
  while (const auto line = lines.next()) reader.take(*line);
  reader.finish();
}

}  // namespace fabric_diag

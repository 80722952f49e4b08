#include "collect/network.hpp"
#include "fake_root.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;
using testing::Not;
using testing::Pair;

constexpr const char* kRootPort = "sys/devices/pci0000:3a/0000:3a:00.0";
constexpr const char* kAdapter = "sys/devices/pci0000:3a/0000:3a:00.0/0000:3b:00.0";
constexpr const char* kFirstPort = "sys/class/infiniband/mlx5_0/ports/1";

void add_pci_adapter(const FakeRoot& root) {
  root.fill(kRootPort, {{"current_link_speed", "8.0 GT/s PCIe"},
                        {"max_link_speed", "8 GT/s"},
                        {"current_link_width", "8"},
                        {"max_link_width", "16"}});
  root.fill(kAdapter, {{"class", "0x020700"},
                       {"vendor", "0x15b3"},
                       {"device", "0x101b"},
                       {"local_cpulist", "8-15"},
                       {"current_link_speed", "8.0 GT/s PCIe"},
                       {"max_link_speed", "16.0 GT/s PCIe"},
                       {"current_link_width", "8"},
                       {"max_link_width", "16"}});
  root.link(Path(kAdapter) / "driver", "sys/bus/pci/drivers/mlx5_core");
  root.link("sys/bus/pci/devices/0000:3b:00.0", kAdapter);
}

void add_infiniband(const FakeRoot& root) {
  add_pci_adapter(root);
  root.link("sys/class/infiniband/mlx5_0/device", kAdapter);
  root.fill(
      "sys/class/infiniband/mlx5_0",
      {{"hca_type", "MT4123"}, {"fw_ver", "20.31.1014"}, {"node_guid", "0001:0002:0003:0004"}});
  root.fill(kFirstPort, {{"state", "4: ACTIVE"},
                         {"phys_state", "5: LinkUp"},
                         {"lid", "0x7"},
                         {"rate", "200 Gb/sec (4X HDR)"},
                         {"link_layer", "InfiniBand"},
                         {"counters/port_xmit_data", "10"},
                         {"counters/port_rcv_data", "20"},
                         {"counters/symbol_error", "3"},
                         {"counters/port_xmit_wait", "99"},
                         {"counters/port_xmit_discards", "5"},
                         {"counters/link_downed", "N/A (no PMA)"},
                         {"hw_counters/lifespan", "10"},
                         {"hw_counters/out_of_buffer", "2"}});
}

TEST(Rdma, ReadsPortAndPciePath) {
  const FakeRoot root;
  add_infiniband(root);
  const NodeSnapshot node = root.snapshot();
  EXPECT_THAT(node.problems, IsEmpty());
  EXPECT_THAT(node.idle_adapters, IsEmpty());
  const RdmaDevice& device = node.rdma_devices.at(0);
  EXPECT_EQ(device.firmware, "20.31.1014");
  EXPECT_EQ(device.pci.address, "0000:3b:00.0");
  EXPECT_EQ(device.pci.driver, "mlx5_core");
  EXPECT_EQ(device.pci.local_cpus, "8-15");
  ASSERT_EQ(device.pci.path.size(), 2U);
  EXPECT_EQ(device.pci.path[0].max_speed_GTps, 16);
  EXPECT_EQ(device.pci.path[0].width, 8);
  EXPECT_EQ(device.pci.path[1].address, "0000:3a:00.0");
  EXPECT_EQ(device.pci.path[1].max_speed_GTps, 8);
  const RdmaPort& port = device.ports.at(0);
  EXPECT_EQ(port.state, PortState::Active);
  EXPECT_EQ(port.physical_state, "LinkUp");
  EXPECT_EQ(port.link_layer, LinkLayer::InfiniBand);
  EXPECT_EQ(port.rate_Gbps, 200);
  EXPECT_EQ(port.rate_name, "4X HDR");
  EXPECT_THAT(port.counters, Contains(Pair("out_of_buffer", 2)));
  EXPECT_THAT(port.counters, Not(Contains(Key("lifespan"))));
  EXPECT_THAT(port.counters, Not(Contains(Key("link_downed"))));
}

TEST(Rdma, KeepsOnlyGidsInUseAcrossGaps) {
  const FakeRoot root;
  add_infiniband(root);
  root.fill(kFirstPort, {{"gids/0", "fe80:0000:0000:0000:0001:0002:0003:0004"},
                         {"gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000"},
                         {"gids/2", "0000:0000:0000:0000:0000:0000:0000:0000"},
                         {"gids/20", "0000:0000:0000:0000:0000:ffff:c000:0201"},
                         {"gid_attrs/types/20", "RoCE v2"},
                         {"gid_attrs/ndevs/20", "bond0.7"}});
  const RdmaPort port = root.snapshot().rdma_devices.at(0).ports.at(0);
  ASSERT_EQ(port.gids.size(), 2U);
  EXPECT_EQ(port.gids[1].index, 20);
  EXPECT_EQ(port.gids[1].type, "RoCE v2");
  EXPECT_THAT(port.interfaces, ElementsAre("bond0.7"));
}

TEST(Rdma, GivesEachPortOfOneFunctionItsOwnInterface) {
  const FakeRoot root;
  add_infiniband(root);
  root.fill("sys/class/infiniband/mlx5_0/ports/2", {{"state", "1: DOWN"}});
  root.fill(kAdapter, {{"net/ib0/dev_port", "0"}, {"net/ib1/dev_port", "1"}});
  const RdmaDevice device = root.snapshot().rdma_devices.at(0);
  EXPECT_THAT(device.ports.at(0).interfaces, ElementsAre("ib0"));
  EXPECT_THAT(device.ports.at(1).interfaces, ElementsAre("ib1"));
  EXPECT_EQ(device.ports.at(1).state, PortState::Down);
}

TEST(Rdma, AnAdapterWithoutADeviceIsIdleUnlessItIsForGuestsOrEthernet) {
  const FakeRoot root;
  add_pci_adapter(root);
  ASSERT_EQ(root.snapshot().idle_adapters.size(), 1U);
  EXPECT_EQ(root.snapshot().idle_adapters[0].address, "0000:3b:00.0");
  root.fill(kAdapter, {{"class", "0x020000"}});
  EXPECT_THAT(root.snapshot().idle_adapters, IsEmpty());
  root.fill(kAdapter, {{"class", "0x020700"}});
  root.link(Path(kAdapter) / "physfn", kRootPort);
  EXPECT_THAT(root.snapshot().idle_adapters, IsEmpty());
}

TEST(Slingshot, ReadsLinkAndTelemetry) {
  const FakeRoot root;
  root.fill("sys/class/cxi/cxi0/device",
            {{"properties/link", "1"},
             {"properties/speed", "200000"},
             {"net/hsn0/mtu", "9000"},
             {"telemetry/hni_sts_tx_ok_octets", "4096@1700000000.000000001"},
             {"telemetry/hni_sts_rx_ok_octets", "512@1700000000.000000002"}});
  const RdmaPort port = root.snapshot().rdma_devices.at(0).ports.at(0);
  EXPECT_EQ(port.link_layer, LinkLayer::Slingshot);
  EXPECT_EQ(port.state, PortState::Active);
  EXPECT_EQ(port.rate_Gbps, 200);
  EXPECT_THAT(port.interfaces, ElementsAre("hsn0"));
  EXPECT_EQ(sample_counters(root.path()).rdma_ports.at("cxi0:1").sent, 4096U);
}

TEST(CounterSamples, GiveBytesAndOnlyTrueErrors) {
  const FakeRoot root;
  add_infiniband(root);
  root.fill("sys/class/infiniband", {{"efa_0/ports/1/hw_counters/tx_bytes", "1"},
                                     {"efa_0/ports/1/hw_counters/rx_bytes", "2"},
                                     {"rxe0/ports/1/hw_counters/sent_bytes", "3"},
                                     {"rxe0/ports/1/hw_counters/rcvd_bytes", "4"},
                                     {"irdma0/ports/1/hw_counters/ip4OutOctets", "5"},
                                     {"irdma0/ports/1/hw_counters/ip6OutOctets", "6"},
                                     {"irdma0/ports/1/hw_counters/ip4InOctets", "7"},
                                     {"siw0/ports/1/state", "4: ACTIVE"}});
  root.fill("sys/class/net/eth0/statistics",
            {{"tx_bytes", "8"}, {"rx_bytes", "9"}, {"rx_crc_errors", "1"}, {"rx_dropped", "50"}});
  const CounterSample sample = sample_counters(root.path());
  const auto bytes = testing::FieldsAre<int, int>;
  EXPECT_THAT(sample.rdma_ports,
              ElementsAre(Pair("efa_0:1", bytes(1, 2)), Pair("irdma0:1", bytes(11, 7)),
                          Pair("mlx5_0:1", bytes(40, 80)), Pair("rxe0:1", bytes(3, 4))));
  EXPECT_THAT(sample.interfaces, ElementsAre(Pair("eth0", bytes(8, 9))));
  EXPECT_THAT(sample.errors, ElementsAre(Pair("eth0", Counters{{"rx_crc_errors", 1}}),
                                         Pair("mlx5_0:1", Counters{{"symbol_error", 3}})));
}

TEST(Interfaces, HaveKindStateAndMembers) {
  const FakeRoot root;
  root.fill("sys/class/net", {{"bonding_masters", "bond0"},
                              {"bond0/type", "1"},
                              {"bond0/uevent", "DEVTYPE=bond"},
                              {"bond0/lower_eth0/x", ""},
                              {"bond0/flags", "0x1403"},
                              {"bond0/carrier", "1"},
                              {"bond0/speed", "50000"},
                              {"bond0/mtu", "9000"},
                              {"docker0/type", "1"},
                              {"docker0/uevent", "DEVTYPE=bridge"},
                              {"docker0/flags", "0x1003"},
                              {"docker0/carrier", "0"},
                              {"eth0/type", "1"},
                              {"eth0/carrier", "1"},
                              {"eth0/speed", "-1"},
                              {"ib0/type", "32"},
                              {"ib0/flags", "0x1002"},
                              {"lo/type", "772"}});
  const auto all = read_interfaces(root.path(), {{"bond0", {"192.0.2.1/24"}}});
  std::vector<InterfaceKind> kinds(all.size());
  std::transform(all.begin(), all.end(), kinds.begin(), [](const auto& one) { return one.kind; });
  ASSERT_THAT(kinds,
              ElementsAre(InterfaceKind::Bond, InterfaceKind::Bridge, InterfaceKind::Ethernet,
                          InterfaceKind::Ipoib, InterfaceKind::Loopback));
  EXPECT_THAT(all[0].lower, ElementsAre("eth0"));
  EXPECT_THAT(all[0].addresses, ElementsAre("192.0.2.1/24"));
  EXPECT_EQ(all[0].speed_Mbps, 50000);
  EXPECT_EQ(all[0].mtu, 9000);
  EXPECT_TRUE(all[1].up && !all[1].carrier);
  EXPECT_EQ(all[2].speed_Mbps, 0);
  EXPECT_FALSE(all[3].up);
  EXPECT_THAT(live_addresses()["lo"], Contains("127.0.0.1/8"));
}

TEST(NodeKind, FollowsHardwareAndNotItsState) {
  const FakeRoot root;
  add_infiniband(root);
  const std::string before = root.snapshot({{"SLURMD_NODENAME", "cn1"}}).kind;
  root.fill(kFirstPort, {{"state", "1: DOWN"}, {"rate", "10 Gb/sec (4X SDR)"}, {"lid", "0x9"}});
  root.fill("sys/class/infiniband/mlx5_0", {{"node_guid", "0001:0002:0003:0005"}});
  EXPECT_EQ(root.snapshot({{"SLURMD_NODENAME", "cn2"}}).kind, before);

  std::set<std::string> kinds = {before};
  for (const auto& [file, value] : Variables{{"proc/cpuinfo", "model name\t: Other"},
                                             {"sys/devices/system/cpu/online", "0-63"},
                                             {"sys/devices/system/node/node1/cpulist", "32-63"},
                                             {"sys/class/infiniband/mlx5_0/hca_type", "MT4129"}}) {
    root.fill("", {{file, value}});
    EXPECT_TRUE(kinds.insert(root.snapshot().kind).second) << file;
  }
}

TEST(RealSysfs, EightNdrPortsAndARoceBond) {
  const auto capture = try_read_file(sample_capture("sysfs_infiniband_h100.txt"));
  if (!capture) GTEST_SKIP() << "no captures";
  const FakeRoot root;
  for (const std::string& line : split(*capture, "\n")) {
    const std::size_t colon = line.find(':');
    root.fill("sys/class/infiniband", {{line.substr(0, colon), line.substr(colon + 1)}});
  }
  const auto devices = root.snapshot().rdma_devices;
  ASSERT_EQ(devices.size(), 9U);
  for (const RdmaDevice& device : devices) {
    const bool bond = device.name == "mlx5_bond_0";
    EXPECT_EQ(device.model, bond ? "MT41692" : "MT4129");
    EXPECT_EQ(device.ports.at(0).link_layer, bond ? LinkLayer::Ethernet : LinkLayer::InfiniBand);
    EXPECT_EQ(device.ports.at(0).rate_Gbps, bond ? 200 : 400);
  }
  const CounterSample sample = sample_counters(root.path());
  EXPECT_EQ(sample.rdma_ports.at("mlx5_0:1").sent, 230442669431839U * 4);
  EXPECT_EQ(sample.rdma_ports.at("mlx5_bond_0:1").received, 230539874932483U * 4);
  EXPECT_EQ(sample.errors.at("mlx5_1:1").at("link_downed"), 255U);
}

TEST(RealSysfs, OmniPathAndOlderAdapters) {
  const auto capture = try_read_file(sample_capture("sysfs_infiniband_procfs.ttar"));
  if (!capture) GTEST_SKIP() << "no captures";
  const FakeRoot root;
  const auto lines = split_lines(*capture);
  constexpr std::string_view kFile = "Path: fixtures/";
  for (std::size_t i = 0; i + 2 < lines.size(); ++i) {
    if (!starts_with(lines[i], kFile)) continue;
    const std::string_view value = lines[i + 2].substr(0, lines[i + 2].find("EOF"));
    root.write(lines[i].substr(kFile.size()), std::string(value));
  }
  const auto devices = root.snapshot().rdma_devices;
  ASSERT_EQ(devices.size(), 3U);
  EXPECT_EQ(devices[0].ports.at(0).link_layer, LinkLayer::OmniPath);
  EXPECT_EQ(devices[0].ports.at(0).rate_Gbps, 100);
  EXPECT_EQ(devices[1].ports.at(1).number, 2);
  EXPECT_EQ(devices[1].ports.at(1).rate_name, "4X QDR");
  EXPECT_EQ(devices[2].node_guid, "0a7f:bc12:45ef:d23b");
  EXPECT_EQ(sample_counters(root.path()).rdma_ports.at("mlx4_0:2").sent, 26540356890U * 4);
}

}  // namespace
}  // namespace fabric_diag

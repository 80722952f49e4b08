#include <hwloc.h>

#include "fake_root.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Topology topology_from(const Path& xml, std::vector<RdmaDevice> devices = {}) {
  NodeSnapshot node;
  node.kind = "a-kind";
  node.environment["HWLOC_XMLFILE"] = xml;
  node.rdma_devices = std::move(devices);
  return collect_topology(node, "/");
}

DevicePlace place_of(const Topology& topology, const std::string& name) {
  for (const DevicePlace& place : topology.devices) {
    if (place.name == name) return place;
  }
  ADD_FAILURE() << "no device " << name;
  return {};
}

Path two_socket_xml(const Scratch& scratch) {
  Path file = scratch.path() / "two-sockets.xml";
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  hwloc_topology_set_synthetic(topology, "pack:2 numa:1 core:2 pu:2");
  hwloc_topology_load(topology);
  hwloc_topology_export_xml(topology, file.c_str(), 0);
  hwloc_topology_destroy(topology);
  return file;
}

TEST(Topologies, PlaceADeviceThatHwlocDoesNotKnowByItsCpus) {
  const Scratch scratch;
  std::vector<RdmaDevice> devices(2);
  devices[0].name = "cxi0";
  devices[0].pci.local_cpus = "4-7";
  devices[1].name = "rxe0";
  const Topology topology = topology_from(two_socket_xml(scratch), devices);
  EXPECT_EQ(topology.key, "a-kind");
  EXPECT_EQ(topology.packages, 2);
  EXPECT_THAT(topology.cores, ElementsAre("0-1", "2-3", "4-5", "6-7"));
  EXPECT_THAT(topology.numa_domains.at(1), testing::FieldsAre(1, 1, "4-7"));
  EXPECT_EQ(place_of(topology, "cxi0").package, 1);
  EXPECT_THAT(place_of(topology, "cxi0").numa_domains, ElementsAre(1));
  EXPECT_EQ(place_of(topology, "rxe0").package, -1);
}

TEST(Topologies, OfThisMachineHaveEveryCpuAndLoadAgain) {
  const Topology topology = collect_topology({}, "/");
  ASSERT_EQ(topology.problem, "");
  std::set<int> cpus;
  for (const std::string& core : topology.cores) cpus.merge(parse_cpu_list(core));
  EXPECT_EQ(cpus, parse_cpu_list(read_attribute("/sys/devices/system/cpu/online")));
  const Scratch scratch;
  EXPECT_EQ(topology_from(scratch.write("again.xml", topology.xml)).cores, topology.cores);
  EXPECT_EQ(std::getenv("HWLOC_PLUGINS_BLACKLIST"), nullptr);
}

TEST(Topologies, NameAFileThatCannotBeLoaded) {
  const Scratch scratch;
  for (const Path& file : {scratch.path() / "missing.xml", scratch.write("bad.xml", "<html>")}) {
    const Topology topology = topology_from(file);
    EXPECT_THAT(topology.problem, HasSubstr(file));
    EXPECT_TRUE(topology.cores.empty());
  }
}

TEST(RealTopologies, TwoSocketsWithMlx4AndGpus) {
  const Path file = sample_capture("hwloc_2n6c2t_mlx4_v2.xml");
  if (!path_exists(file)) GTEST_SKIP() << "no captures";
  const Topology topology = topology_from(file);
  EXPECT_EQ(topology.cores.size(), 12U);
  const DevicePlace adapter = place_of(topology, "mlx4_0");
  EXPECT_EQ(adapter.role, DeviceRole::Rdma);
  EXPECT_EQ(adapter.pci_address, "0000:05:00.0");
  EXPECT_EQ(adapter.cpus, "0,2,4,6,8,10,12,14,16,18,20,22");
  std::vector<int> gpu_packages;
  for (const DevicePlace& place : topology.devices) {
    if (place.role == DeviceRole::Gpu) gpu_packages.push_back(place.package);
  }
  EXPECT_THAT(gpu_packages, ElementsAre(0, 1, 1));
  EXPECT_THAT(place_of(topology, "gpu0").nearest_adapters, ElementsAre("mlx4_0"));
  EXPECT_EQ(place_of(topology, "gpu0").nearness, Nearness::HostBridge);
  EXPECT_EQ(place_of(topology, "gpu2").nearness, Nearness::Node);
}

TEST(RealTopologies, AFormatNewerThanHwlocIsRefusedAndNotReplacedByThisMachine) {
  const Path file = sample_capture("hwloc_2n8c2t_mlx5_v3.xml");
  if (!path_exists(file)) GTEST_SKIP() << "no captures";
  const Topology topology = topology_from(file);
  if (topology.problem.empty()) {
    EXPECT_EQ(topology.cores.size(), 16U);
    EXPECT_EQ(place_of(topology, "mlx5_0").package, 1);
  } else {
    EXPECT_THAT(topology.problem, HasSubstr("hwloc " HWLOC_VERSION));
    EXPECT_TRUE(topology.cores.empty());
  }
}

}  // namespace
}  // namespace fabric_diag

#include <gmock/gmock.h>

#include "step/beacons.hpp"
#include "step/node/binding.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

// Its name leads to mgmt0, and its adapter is near CPUs 0 to 7.
NodeSnapshot node_on_infiniband(int number, const std::vector<std::string>& interfaces) {
  NodeSnapshot node;
  node.name = "cn" + std::to_string(number);
  for (const std::string& name : interfaces) {
    NetInterface& interface = node.interfaces.emplace_back();
    interface.name = name;
    interface.up = interface.carrier = true;
    interface.addresses = {"10." + std::to_string(node.interfaces.size()) + ".0." +
                           std::to_string(number) + "/24"};
  }
  node.system.hostname_addresses = {"10.1.0." + std::to_string(number)};
  RdmaDevice& device = node.rdma_devices.emplace_back();
  device.name = "mlx5_0";
  device.pci.local_cpus = "0-7";
  RdmaPort& port = device.ports.emplace_back();
  port.state = PortState::Active;
  port.link_layer = LinkLayer::InfiniBand;
  port.interfaces = {"ib0"};
  return node;
}

bool beacons_watch_the_fabric(const std::vector<std::string>& interfaces, int nodes_that_hear) {
  BeaconRing ring;
  ring.expect(3);
  for (int task = 0; task < 3; ++task)
    ring.join(task, node_on_infiniband(task + 1, interfaces), 40000);
  for (int task = 0; task < nodes_that_hear; ++task) ring.note_heard(task, 1);
  return ring.watching_since().has_value();
}

TEST(Beacons, CountOnlyIfAllAreHeardOnTheLinksOfMpi) {
  EXPECT_TRUE(beacons_watch_the_fabric({"mgmt0", "ib0"}, 3));
  EXPECT_FALSE(beacons_watch_the_fabric({"mgmt0", "ib0"}, 2));
  EXPECT_FALSE(beacons_watch_the_fabric({"mgmt0"}, 3));
  EXPECT_FALSE(beacons_watch_the_fabric({"mgmt0", "storage0"}, 3));
}

TEST(RankBinding, TakesTheNearCpusUnlessTheyAreTooFew) {
  NodeSnapshot node = node_on_infiniband(1, {"mgmt0"});
  const auto bound_to = [&](int place, const char* allowed) {
    return cpus_near_adapter(node, "", place, parse_cpu_list(allowed));
  };
  EXPECT_EQ(bound_to(0, "0-15"), parse_cpu_list("0-7"));
  EXPECT_EQ(bound_to(3, "0-15"), parse_cpu_list("0-7"));
  EXPECT_THAT(bound_to(4, "0-15"), testing::IsEmpty());
  EXPECT_THAT(bound_to(0, "8-15"), testing::IsEmpty());
  EXPECT_EQ(bound_to(0, "3"), parse_cpu_list("3"));
  node.rdma_devices[0].pci.local_cpus = "";
  EXPECT_EQ(bound_to(9, "8-15"), parse_cpu_list("8-15"));
}

}  // namespace
}  // namespace fabric_diag

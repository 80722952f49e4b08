#include "diagnose/timings/kinds.hpp"

#include "scene.hpp"

namespace fabric_diag {
namespace {

constexpr PciModel kA100{0x10de, 0x20b0};
constexpr PciModel kV100{0x10de, 0x1db5};

Scene& with_gpus(Scene& scene, const std::vector<std::size_t>& counts) {
  scene = Scene(static_cast<int>(counts.size()));
  for (std::size_t i = 0; i < counts.size(); ++i) scene.nodes[i].gpus.assign(counts[i], kA100);
  return scene;
}

void probe_with_last_node_at(Scene& scene, float share) {
  TimingTable& table = scene.probed().run().timings;
  table.endpoints = endpoints_on(scene.nodes);
  for (PairTiming& pair : table.pairs) {
    if (std::max(pair.src, pair.dst) + 1 == scene.nodes.size()) pair.bandwidth_MBps *= share;
  }
}

}  // namespace

TEST(Kinds, AreWhatBearsOnPerformance) {
  const auto is_set_apart = [](const std::function<void(NodeSnapshot&)>& change) {
    Scene scene;
    change(scene.rdma().node(3));
    const std::vector<Endpoint> ends = endpoints_on(scene.nodes);
    return ends[0].kind != ends[2].kind;
  };
  EXPECT_FALSE(is_set_apart([](NodeSnapshot& node) {
    node.kind = "another layout";
    node.gpus = {kA100};
    node.rdma_devices[0].name = "mlx5_ib0";
    node.rdma_devices[0].board_id = "an OEM's";
    RdmaDevice& management = node.rdma_devices.emplace_back();
    management.model = "MT4118";
    management.ports.emplace_back().link_layer = LinkLayer::Ethernet;
  }));
  const auto halve = [](NodeSnapshot& node) { node.rdma_devices[0].ports[0].rate_Gbps /= 2; };
  EXPECT_FALSE(is_set_apart(halve));
  EXPECT_TRUE(is_set_apart([&](NodeSnapshot& node) {
    halve(node);
    node.rdma_devices[0].board_id = "HDR100";
  }));
  EXPECT_TRUE(is_set_apart([](NodeSnapshot& node) { node.system.cpu_model = "older"; }));
  EXPECT_TRUE(is_set_apart([](NodeSnapshot& node) { node.adapters = {{0x15b3, 0x1013}}; }));
}

TEST(Kinds, OfAJobWithNcclIncludeItsGpus) {
  Scene scene;
  scene.each([](NodeSnapshot& node) { node.nccl.emplace(); }).node(3).gpus = {kA100};
  const std::vector<Endpoint> ends = endpoints_on(scene.nodes);
  EXPECT_EQ(ends[0].kind, ends[1].kind);
  EXPECT_NE(ends[0].kind, ends[2].kind);
}

// clang-format off
TEST(NodeMismatch, NamesANodeThatLostAGpu) {
  expect_diagnoses({
      {"three of four", [](Scene& s) { with_gpus(s, {4, 3, 4}); }, "warning node-mismatch cn2", {"3 GPUs on cn2; 4 on cn[1,3]"}},
      {"two nodes", [](Scene& s) { with_gpus(s, {8, 7}); }, "warning node-mismatch cn2"},
      {"among other builds", [](Scene& s) { with_gpus(s, {0, 0, 0, 4, 4, 3, 8}); }, "warning node-mismatch cn6"},
      {"and slow", [](Scene& s) { probe_with_last_node_at(with_gpus(s, {4, 4, 4, 3}), 0.7F); },
       "fault slow-node cn4; warning node-mismatch cn4"},
      {"a CPU node", [](Scene& s) { with_gpus(s, {4, 4, 0}).node(3).system.kernel = "5.14"; }, ""},
      {"a half-filled node", [](Scene& s) { with_gpus(s, {4, 4, 2}); }, "", {"2 GPUs on cn3"}},
      {"built with three", [](Scene& s) { with_gpus(s, {3, 3, 3, 4}); }, ""},
      {"another model", [](Scene& s) { with_gpus(s, {4, 4, 0}).node(3).gpus.assign(3, kV100); }, ""},
      {"a job that sees one", [](Scene& s) { with_gpus(s, {4, 4, 4}).node(1).environment["CUDA_VISIBLE_DEVICES"] = "0"; }, ""}});
}

TEST(NodeMismatch, ComparesVirtualMachines) {
  expect_diagnoses({
      {"MTU", [](Scene& s) { s.each([](auto& n) { n.kind = n.name; }).node(2).interfaces[0].mtu = 9000; }, "warning node-mismatch cn2"},
      {"the host's firmware", [](Scene& s) { s.rdma().each([](auto& n) { n.rdma_devices[0].pci.path.resize(1); }).node(1).rdma_devices[0].firmware = "20.28"; },
       "", {"firmware"}}});
}
// clang-format on

}  // namespace fabric_diag

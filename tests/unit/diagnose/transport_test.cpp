#include "diagnose/subnet/wiring.hpp"
#include "scene.hpp"
#include "stack/library_words.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr const char* kUcxOverRdma =
    "[1.2] [cn1:7 :0] ucp_worker.c:1 UCX  INFO    intra-node cfg#0 tag(sysv/memory tcp/mgmt0)\n"
    "[1.3] [cn1:7 :0] ucp_worker.c:1 UCX  INFO    inter-node cfg#1 tag(rc_verbs/mlx5_0:1)\n";
constexpr const char* kUcxWithoutVerbs = "#      Transport: self\n#      Transport: tcp\n";

void bond_fab0(NodeSnapshot& node) {
  node.interfaces[0].kind = InterfaceKind::Bond;
  node.interfaces[0].lower = {"eth1", "eth2"};
  node.interfaces.push_back(scene_interface("eth1", ""));
  node.interfaces.push_back(scene_interface("eth2", ""));
}

void tag_fab0(NodeSnapshot& node) {
  node.interfaces.push_back(scene_interface("fab0.7", "10.7.0." + node.name.substr(2) + "/24"));
  node.interfaces.back().kind = InterfaceKind::Vlan;
  node.interfaces.back().lower = {"fab0"};
}

void slow_down_mgmt0(NodeSnapshot& node) {
  node.interfaces[0].pci.address = "0000:02:00.0";
  node.interfaces[1].speed_Mbps = 1000;
}

}  // namespace

// clang-format off
TEST(Transport, ANodesSlowRailExplainsItsSlowPairs) {
  Scene scene(4);
  TimingTable& all_rails = scene.probed().run().timings;
  TimingTable rail = all_rails;
  for (PairTiming& pair : rail.pairs) {
    if (pair.src == 2) pair = {pair.src, pair.dst, pair.latency_us, 2000, PairStatus::Ok, 3};
  }
  for (PairTiming& pair : all_rails.pairs) {
    if (pair.src == 2 && pair.dst == 3) pair = {2, 3, pair.latency_us, 4000, PairStatus::Ok, 3};
  }
  EXPECT_THAT(problems_in(scene.diagnosis()), testing::HasSubstr("slow-pair"));
  scene.run().rails = {{"fab1", "", rail, {}}};
  EXPECT_EQ(problems_in(scene.diagnosis()), "fault slow-node cn3");
}

TEST(Transport, TheWarmUpIsNotTakenForOtherJobsTraffic) {
  Scene scene;
  scene.probed().moved("fab0");
  for (NodeTraffic& node : scene.run().traffic) {
    node.idle.seconds = 1;
    node.before.seconds = 1.2;
    node.after.seconds = 5;
    node.warm_up = {kScenePayloadBytes / 3, kScenePayloadBytes / 3};
    for (CounterSample* sample : {&node.before, &node.after}) {
      sample->interfaces["fab0"].sent += node.warm_up.sent;
      sample->interfaces["fab0"].received += node.warm_up.received;
    }
  }
  EXPECT_THAT(scene.diagnosis().transport.devices, testing::ElementsAre("fab0"));
}

TEST(Transport, ANodeWhoseLinkOthersFillIsNotBlamed) {
  const auto with_others = [](const std::vector<int>& nodes, const std::string& device, std::uint64_t bytes) {
    Scene scene(4);
    scene.probed(50).moved("fab0").moved("mgmt0", 0);
    for (PairTiming& pair : scene.run().timings.pairs) {
      if (pair.src == 1) pair.bandwidth_MBps = 20;
    }
    for (const int node : nodes) scene.traffic(node).after.interfaces[device].sent += bytes;
    return scene.diagnosis();
  };
  const Diagnosis busy = with_others({2}, "fab0", 25'000'000);
  EXPECT_EQ(problems_in(busy), "");
  EXPECT_EQ(busy.verdict, Verdict::Incomplete);
  EXPECT_THAT(words_in(busy), testing::HasSubstr("other traffic on cn2"));
  EXPECT_EQ(problems_in(with_others({2}, "fab0", 5'000'000)), "fault slow-node cn2");
  EXPECT_EQ(problems_in(with_others({2}, "mgmt0", 25'000'000)), "fault slow-node cn2");
  EXPECT_EQ(problems_in(with_others({3}, "fab0", 25'000'000)), "fault slow-node cn2");
  EXPECT_EQ(problems_in(with_others({1, 2, 3, 4}, "fab0", 25'000'000)), "fault slow-node cn2");
}

TEST(Transport, OneBusyNodeDoesNotExcuseItsSwitch) {
  Scene scene(9);
  TimingTable& table = scene.probed(50).moved("fab0").run().timings;
  for (Endpoint& end : table.endpoints) end.switches = {"top", "leaf" + std::to_string(end.rank / 3)};
  for (PairTiming& pair : table.pairs) {
    if ((pair.src < 3) != (pair.dst < 3)) pair.bandwidth_MBps = 20;
  }
  scene.traffic(2).after.interfaces["fab0"].sent += 25'000'000;
  EXPECT_EQ(problems_in(scene.diagnosis()), "fault slow-switch cn[1-3]");
}

TEST(Transport, CountersShowTheRoute) {
  const std::pair<void (*)(Scene&), const char*> cases[] = {
      {[](Scene& s) { s.probed().moved("fab0").moved("mgmt0", 0.01); }, "TCP on fab0"},
      {[](Scene& s) { s.probed().moved("fab0").moved("mgmt0", 0.2); }, "TCP on fab0"},
      {[](Scene& s) { s.probed().moved("fab0", 0.5).moved("mgmt0", 0.5); }, "TCP on fab0,mgmt0"},
      {[](Scene& s) { s.probed().moved("fab0").moved("lo", 3); }, "TCP on fab0"},
      {[](Scene& s) { s.rdma().probed().moved("mlx5_0:1"); }, "InfiniBand RDMA on mlx5_0:1"},
      {[](Scene& s) { s.rdma().probed().moved("mlx5_0:1", 1.05).moved("ib0"); },
       "TCP over IPoIB on ib0"},
      {[](Scene& s) { s.rdma(LinkLayer::Ethernet).probed().moved("mlx5_0:1"); }, "RoCE on mlx5_0:1"},
      {[](Scene& s) { s.rdma(LinkLayer::Ethernet).probed().moved("mlx5_0:1").moved("ib0"); },
       "RoCE on mlx5_0:1"},
      {[](Scene& s) { s.rdma(LinkLayer::Ethernet).probed().moved("ib0"); }, "TCP on ib0"},
      {[](Scene& s) { s.rdma(LinkLayer::Ethernet).probed().moved("ib0").rank(1).output = kUcxOverRdma; },
       "ucx rc_verbs on mlx5_0:1"},
      {[](Scene& s) { s.rdma().rdma().probed().moved("mlx5_0:1", 0.5).moved("mlx5_1:1", 0.5); },
       "InfiniBand RDMA on mlx5_0:1,mlx5_1:1"},
      {[](Scene& s) { s.rdma(LinkLayer::Slingshot).probed().moved("mlx5_0:1"); },
       "Slingshot on mlx5_0:1"},
      {[](Scene& s) { s.each(bond_fab0).probed().moved("fab0").moved("eth1", 0.6).moved("eth2", 0.4); },
       "TCP on fab0"},
      {[](Scene& s) { s.each(tag_fab0).probed().moved("fab0").moved("fab0.7"); }, "TCP on fab0.7"},
      // A file system that is busy on the fabric, and a node too busy to tell.
      {[](Scene& s) { s.rdma().probed().moved("fab0").moved("mlx5_0:1", 9); }, "TCP on fab0"},
      {[](Scene& s) { s.rdma().probed().moved("fab0", 4).moved("mlx5_0:1", 9); }, ""},
      {[](Scene& s) { s.probed().moved("fab0", 0.3); }, ""}};
  for (const auto& [stage, summary] : cases) {
    Scene scene;
    stage(scene);
    EXPECT_EQ(scene.diagnosis().transport.summary, summary);
  }
}

TEST(Transport, SteadyOrOneWayTrafficOfOtherJobsIsNoRoute) {
  Scene scene;
  scene.rdma().probed().moved("mlx5_0:1").moved("fab0").moved("mgmt0");
  for (NodeTraffic& traffic : scene.run().traffic) {
    traffic.before.interfaces["fab0"] = {1000 + kScenePayloadBytes, 1000 + kScenePayloadBytes};
    traffic.after.interfaces["fab0"] = {2 * kScenePayloadBytes, 2 * kScenePayloadBytes};
    traffic.after.interfaces["mgmt0"].sent = 2000;
  }
  EXPECT_THAT(scene.diagnosis().transport.devices, testing::ElementsAre("mlx5_0:1"));
}

TEST(Transport, TheLibrariesHaveTheirWord) {
  const std::pair<const char*, const char*> cases[] = {
      {"[cn1:1] selected ob1 best priority 20\n"
       "[cn1:1] mca: bml: Using self btl for send to [[1,2],0] on node cn1\n"
       "[cn1:1] mca: bml: Using tcp btl for send to [[1,2],1] on node cn2\n", "pml=ob1 btl=tcp"},
      {"x.c:1 UCX  INFO    ep_cfg[0]: tag(self/memory0 tcp/mgmt0)\r\n"
       "x.c:1 UCX  INFO    ep_cfg[1]: tag(tcp/fab0) am(tcp/fab0)\r\n", "ucx transport=tcp/fab0"},
      {kUcxOverRdma, "ucx transport=rc_verbs/mlx5_0:1"},
      {"[cn1:1] mca:base:select:(  mtl) Selected component [ofi]\n"
       "[cn1:1] x.c:337: mtl:ofi:prov: tcp;ofi_rxm\n[cn1:1] x.c:365: mtl:ofi:provider: fab0\n"
       "[cn1:1] selected cm best priority 25\n", "pml=cm mtl=ofi libfabric provider=tcp;ofi_rxm"},
      {"[cn1:1] x.c:343: mtl:ofi:provider: tcp;ofi_rxm\n"
       "[cn1:1] x.c:368: mtl:ofi:provider:domain: fab0\n", "libfabric provider=tcp;ofi_rxm"},
      {"[0] MPI startup(): libfabric provider: mlx\n", "libfabric provider=mlx"},
      {"[0] MPI startup(): DAPL provider ofa-v2-mlx4_0-1\n"
       "[0] MPI startup(): shm and dapl data transfer modes\n",
       "fabric=shm and dapl DAPL provider=ofa-v2-mlx4_0-1"}};
  for (const auto& [output, expected] : cases) {
    Scene scene;
    scene.probed();
    scene.rank(1).output = scene.rank(2).output = output;
    std::vector<std::string> said;
    for (const LibraryWord& word : scene.diagnosis().transport.library) {
      said.push_back(word.name + "=" + word.value);
      EXPECT_NE(word.basis, "");
    }
    EXPECT_EQ(join(said, " "), expected);
  }
}

TEST(Transport, OneNodeNamesNoDevice) {
  Scene scene(1);
  scene.rdma().probed().moved("fab0").rank(1).output = "mca: bml: Using vader btl for send to x";
  const Diagnosis diagnosis = scene.diagnosis();
  EXPECT_EQ(diagnosis.transport.routes.at(0).wire, Wire::SharedMemory);
  EXPECT_THAT(diagnosis.transport.devices, testing::IsEmpty());
  EXPECT_EQ(problems_in(diagnosis), "");
}

TEST(Fallback, NamesTheLayerThatCannotDriveTheFabric) {
  const std::string foretold = "warning transport-fallback cn[1-3]";
  expect_diagnoses({
      {"healthy TCP", [](Scene& s) { s.probed(100).moved("fab0"); }, "", {"verdict ok"}},
      {"healthy RDMA", [](Scene& s) { s.rdma().probed().moved("mlx5_0:1"); }, "", {"verdict ok"}},
      {"healthy RDMA, foretold", [](Scene& s) { s.rdma(); }, ""},
      {"Ethernet first", [](Scene& s) { s.rdma(LinkLayer::Ethernet).rdma().probed().moved("mlx5_1:1"); }, ""},
      {"unexplained bytes", [](Scene& s) { s.rdma().set("OMPI_MCA_pml", "ob1").probed(); }, ""},
      {"seen", [](Scene& s) { s.rdma().probed().moved("fab0"); },
       "fault transport-fallback cn[1-3]", {"fab0 (TCP) instead of mlx5_0:1", "sweep"}},
      {"IPoIB", [](Scene& s) { s.rdma().probed().moved("ib0").moved("mlx5_0:1"); },
       "fault transport-fallback cn[1-3]", {"IPoIB"}},
      {"beside RoCE", [](Scene& s) { s.rdma(LinkLayer::Ethernet).probed().moved("ib0"); }, "", {"nothing shows that it was set up"}},
      {"beside RoCE in use", [](Scene& s) { s.rdma(LinkLayer::Ethernet).set("UCX_NET_DEVICES", "mlx5_0:1").probed().moved("ib0"); }, foretold},
      {"MCA file", [](Scene& s) { s.rdma().file(SettingsKind::OpenMpi, {{"pml", "^ucx"}}); },
       foretold, {"pml=^ucx in /etc/mca.conf", "export OMPI_MCA_pml=ucx"}},
      {"variable over file", [](Scene& s) { s.rdma().file(SettingsKind::OpenMpi, {{"pml", "^ucx"}}).ucx(); }, ""},
      {"user's file over system's", [](Scene& s) {
         s.rdma().file(SettingsKind::OpenMpi, {{"pml", "ob1"}}).file(SettingsKind::OpenMpi, {{"pml", "ucx"}}); }, ""},
      {"override over variable", [](Scene& s) { s.rdma().ucx().file(SettingsKind::OpenMpiOverride, {{"pml", "ob1"}}); },
       foretold, {"ask your site to set pml=ucx"}},
      {"no component", [](Scene& s) { s.rdma().tool("ompi_info", "MCA pml: ob1 (MCA v2)\nMCA pmix: pmix3x (MCA v2)"); },
       foretold, {"--with-ucx"}},
      {"ompi_info stalled", [](Scene& s) { s.rdma().tool("ompi_info", "MCA pml: ob1 (MCA v2)", ToolStatus::TimedOut); },
       "", {"ompi_info did not finish"}},
      {"UCX without verbs", [](Scene& s) { s.rdma().tool("ucx_info", kUcxWithoutVerbs); }, foretold, {"--with-verbs"}},
      {"verbs sees nothing", [](Scene& s) { s.rdma().tool("ibv_devinfo", "No IB devices found", ToolStatus::Failed); },
       foretold, {"/dev/infiniband"}},
      {"UCX_TLS", [](Scene& s) { s.rdma().set("UCX_TLS", "tcp,sm"); }, foretold, {"export UCX_TLS=all"}},
      {"UCX_TLS exclusion", [](Scene& s) { s.rdma().file(SettingsKind::Ucx, {{"UCX_TLS", "^ib"}}); }, foretold},
      {"harmless exclusion", [](Scene& s) { s.rdma().set("UCX_TLS", "^ud,tcp"); }, ""},
      {"ch3", [](Scene& s) { s.rdma().mpich("ch3:nemesis"); }, foretold, {"ch4:ucx"}},
      {"ch4", [](Scene& s) { s.rdma().mpich("ch4:ucx"); }, ""},
      {"no verbs provider", [](Scene& s) { s.rdma().mpich("ch4:ofi").tool("fi_info", "provider: tcp;ofi_rxm"); }, foretold},
      {"verbs provider", [](Scene& s) { s.rdma().mpich("ch4:ofi").tool("fi_info", "provider: verbs;ofi_rxm"); }, ""},
      {"Intel on tcp", [](Scene& s) { s.rdma().intel("2021.9").set("I_MPI_OFI_PROVIDER", "TCP"); },
       foretold, {"unset I_MPI_OFI_PROVIDER"}},
      {"old Intel on sockets", [](Scene& s) { s.rdma().intel("5.1.3").set("I_MPI_DEVICE", "ssm"); }, foretold},
      {"old Intel on DAPL", [](Scene& s) { s.rdma().intel("2018").set("I_MPI_DEVICE", "rdssm"); }, ""},
      {"Omni-Path", [](Scene& s) { s.rdma(LinkLayer::OmniPath).set("OMPI_MCA_pml", "^ucx"); }, ""},
      {"Omni-Path unused", [](Scene& s) { s.rdma(LinkLayer::OmniPath).set("OMPI_MCA_pml", "ob1"); },
       foretold, {"export OMPI_MCA_pml=cm"}},
      {"a batch script", [](Scene& s) { s.rdma().set("OMPI_MCA_pml", "ob1").step.kind = StepKind::Batch; }, ""}});
}

TEST(Fallback, NamesTheWrongDevice) {
  const std::string all = "warning transport-fallback cn[1-3]";
  expect_diagnoses({
      {"expected", [](Scene& s) { s.rdma().probed().moved("fab0").step.config.expect.devices = {"fab0"}; }, ""},
      {"by its interface", [](Scene& s) { s.rdma().probed().moved("mlx5_0:1").step.config.expect.devices = {"ib0"}; }, ""},
      {"by its member", [](Scene& s) { s.each(bond_fab0).probed().moved("fab0").step.config.expect.devices = {"eth1"}; }, ""},
      {"unexpected", [](Scene& s) { s.probed().moved("mgmt0").step.config.expect.devices = {"fab0"}; },
       all, {"export OMPI_MCA_btl_tcp_if_include=fab0"}},
      {"in part", [](Scene& s) { s.probed().moved("mgmt0", 0.5).moved("fab0", 0.5).step.config.expect.devices = {"fab0"}; },
       all, {"instead of only fab0"}},
      {"by subnet", [](Scene& s) { s.set("OMPI_MCA_btl_tcp_if_include", "10.1.0.0/16").step.config.expect.devices = {"fab0"}; }, all},
      {"other rail", [](Scene& s) { s.rdma().rdma().probed().moved("mlx5_0:1").step.config.expect.devices = {"mlx5_1"}; },
       all, {"export UCX_NET_DEVICES=mlx5_1:1"}},
      {"slower", [](Scene& s) { s.each(slow_down_mgmt0).probed().moved("mgmt0"); }, all, {"1 Gb/s"}},
      {"faster", [](Scene& s) { s.each(slow_down_mgmt0).probed().moved("fab0"); }, ""}});
}

TEST(Fallback, RdmaFarBelowItsPortIsASlowFabric) {
  expect_diagnoses({
      {"below half", [](Scene& s) { s.rdma().probed(12000).moved("mlx5_0:1"); },
       "warning slow-fabric cn[1-3]", {"25,000 MB/s"}},
      {"above half", [](Scene& s) { s.rdma().probed(13000).moved("mlx5_0:1"); }, ""},
      {"an old slot", [](Scene& s) {
         s.rdma().probed(12000).moved("mlx5_0:1").each([](NodeSnapshot& n) {
           n.rdma_devices[0].pci.path = {{"a", 8, 16, 16, 16}, {"b", 8, 8, 16, 16}}; }); }, ""},
      {"as the site expects", [](Scene& s) {
         s.rdma().probed(12000).moved("mlx5_0:1").step.config.expect.bandwidth_MBps = 11000; }, ""}});
}
// clang-format on

TEST(Fallback, ReadsARealUcxInfo) {
  const auto text = try_read_file(SOURCE_DIR "/../shared/samples/ucx_info-d_azure_hdr.txt");
  if (!text) GTEST_SKIP() << "the capture is not here";
  Scene scene;
  scene.rdma().tool("ucx_info", *text).set("UCX_TLS", "dc_x,rc,sm,self");
  EXPECT_EQ(problems_in(scene.diagnosis()), "");
  scene.set("UCX_TLS", "srd,rc,sm,self");
  EXPECT_THAT(words_in(scene.diagnosis()),
              testing::HasSubstr("UCX has dc_mlx5, rc_verbs, rc_mlx5"));
}

TEST(Transport, AnInfiniBandMapSaysNothingOfTrafficOverEthernet) {
  for (const auto& [device, keeps_map] : {std::pair("mlx5_0:1", true), std::pair("fab0", false)}) {
    Scene scene;
    scene.rdma().probed().moved(device);
    TimingTable& table = scene.run().timings;
    table.wiring = {{{"leaf1"}}, {}, {0, 0, 0}};
    table.endpoints[0].switches = {"leaf1"};
    unwire_if_bypassed(scene);
    EXPECT_EQ(!table.wiring.leaves.empty(), keeps_map) << device;
    EXPECT_EQ(!table.endpoints[0].switches.empty(), keeps_map) << device;
  }
}

}  // namespace fabric_diag

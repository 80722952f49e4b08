#include "scene.hpp"

namespace fabric_diag {
namespace {

// As the collectors leave a node of such a job. Open MPI's variable stays, and names nothing.
Scene& with_nccl(Scene& scene, NcclSource source = NcclSource::Launcher) {
  scene.profiles[0] = {"usual"};
  scene.step.nccl = NcclCommand{"torchrun"};
  return scene.set("OMPI_MCA_btl_tcp_if_include", "nosuch0").each([&](NodeSnapshot& node) {
    node.mpi = {};
    node.nccl = {NcclFamily::Nccl, source, {"/venv/libnccl.so.2", "libnccl.so.2", "aaaa"}, {}};
  });
}

Scene& with_both(Scene& scene) {
  return scene.rdma().each([](NodeSnapshot& node) { node.nccl_beside_mpi.emplace(); });
}

void add_net_plugin(NodeSnapshot& node) {
  if (node.nccl) node.nccl->net_plugin.path = "/opt/hpcx/lib/libnccl-net.so";
}

void give_fab0_more_speed(NodeSnapshot& node) {
  node.interfaces[0].pci.address = "0000:02:00.0";
  node.interfaces[1].speed_Mbps = 1000;
}

TEST(Nccl, AnAllreduceFarBelowThePairsIsNotOk) {
  const auto diagnosis_at = [](float share_of_pairs, float latency_us) {
    Scene scene;
    ProbeRun& run = with_nccl(scene).probed().run();
    const float MBps = run.timings.slowest_MBps();
    run.allreduce = {AllreduceStatus::Works, latency_us, static_cast<std::uint64_t>(MBps * 1000),
                     share_of_pairs * MBps};
    return scene.diagnosis();
  };
  EXPECT_EQ(diagnosis_at(0.2F, 30).verdict, Verdict::Ok);
  EXPECT_EQ(diagnosis_at(0.05F, 3000).verdict, Verdict::Ok);  // as on thousands of nodes
  EXPECT_EQ(diagnosis_at(0.05F, 30).verdict, Verdict::Incomplete);
  EXPECT_THAT(problems_in(diagnosis_at(0.05F, 30)), testing::StartsWith("warning slow-collective"));
}

TEST(Nccl, HealthyMachinesGetNoWarning) {
  expect_diagnoses({
      {"Ethernet", [](Scene& s) { with_nccl(s).docker0(); }, ""},
      {"InfiniBand, started over the management network",
       [](Scene& s) {
         with_nccl(s).rdma().each(give_fab0_more_speed).set("NCCL_SOCKET_IFNAME", "mgmt");
       },
       ""},
      {"RoCE that nobody set up is turned off",
       [](Scene& s) { with_nccl(s).rdma(LinkLayer::Ethernet).set("NCCL_IB_DISABLE", "1"); }, ""},
      {"a list of ports that is copied to Slingshot is never read",
       [](Scene& s) { with_nccl(s).rdma(LinkLayer::Slingshot).set("NCCL_IB_HCA", "hfi"); }, ""},
      {"nor is one beside NCCL_IB_DISABLE",
       [](Scene& s) { with_nccl(s).set("NCCL_IB_HCA", "mlx5").set("NCCL_IB_DISABLE", "1"); }, ""},
      {"a plugin ignores NCCL_IB_DISABLE",
       [](Scene& s) { with_nccl(s).rdma().each(add_net_plugin).set("NCCL_IB_DISABLE", "1"); }, ""},
      {"a variable beats the file",
       [](Scene& s) {
         with_nccl(s)
             .rdma()
             .file(SettingsKind::Nccl, {{"NCCL_IB_DISABLE", "1"}})
             .set("NCCL_IB_DISABLE", "0");
       },
       ""},
      {"the site intends TCP",
       [](Scene& s) {
         with_nccl(s)
             .rdma()
             .set("NCCL_IB_DISABLE", "1")
             .set("NCCL_SOCKET_IFNAME", "=fab0")
             .step.config.expect.devices = {"fab0"};
       },
       ""},
      {"the site's list is for MPI",
       [](Scene& s) { with_nccl(s).rdma().step.config.expect.devices = {"fab0"}; }, ""},
      {"one of the names exists",
       [](Scene& s) { with_nccl(s).set("NCCL_SOCKET_IFNAME", "eth,fab"); }, ""},
      {"the site's figure is its MPI's",
       [](Scene& s) {
         with_nccl(s).rdma().probed(5000).moved("mlx5_0:1").step.config.expect.bandwidth_MBps =
             20000;
       },
       ""},
  });
}

TEST(Nccl, SettingsAreJudged) {
  expect_diagnoses({
      {"RDMA is off",
       [](Scene& s) { with_nccl(s).rdma().set("NCCL_IB_DISABLE", "1"); },
       "warning transport-fallback cn[1-3]",
       {"NCCL traffic will take ib0", "unset NCCL_IB_DISABLE"}},
      {"sockets beat a plugin",
       [](Scene& s) {
         with_nccl(s)
             .rdma()
             .each(add_net_plugin)
             .file(SettingsKind::Nccl, {{"NCCL_NET", "Socket"}});
       },
       "warning transport-fallback cn[1-3]",
       {"NCCL_NET=Socket in /etc/nccl.conf"}},
      {"RoCE that is set up",
       [](Scene& s) {
         with_nccl(s)
             .rdma(LinkLayer::Ethernet)
             .set("NCCL_IB_HCA", "mlx5")
             .set("NCCL_NET", "socket");
       },
       "warning transport-fallback cn[1-3]"},
      {"counters show it",
       [](Scene& s) { with_nccl(s).rdma().set("NCCL_IB_DISABLE", "1").probed().moved("fab0"); },
       "fault transport-fallback cn[1-3]"},
      {"no setting explains it, so the probe may lack a library",
       [](Scene& s) { with_nccl(s).rdma().probed().moved("fab0"); },
       "warning transport-fallback cn[1-3]",
       {"NCCL_DEBUG=INFO"}},
      {"the management network",
       [](Scene& s) {
         with_nccl(s).each(give_fab0_more_speed).set("NCCL_SOCKET_IFNAME", "^fab,lo");
       },
       "warning transport-fallback cn[1-3]",
       {"export NCCL_SOCKET_IFNAME=fab0"}},
      {"a rail and no port", [](Scene& s) { with_nccl(s).rdma().set("NCCL_IB_HCA", "mlx5_0::0"); },
       ""},
      {"no such port",
       [](Scene& s) { with_nccl(s).rdma().set("NCCL_IB_HCA", "mlx4"); },
       "warning bad-transport-setting cn[1-3]",
       {"as a result, NCCL traffic"}},
      {"RDMA is demanded where there is none", [](Scene& s) { with_nccl(s).set("NCCL_NET", "IB"); },
       "warning bad-transport-setting cn[1-3]"},
      {"no such interface", [](Scene& s) { with_nccl(s).set("NCCL_SOCKET_IFNAME", "=fab"); },
       "fault bad-transport-setting cn[1-3]"},
      {"a Python program may not call the library",
       [](Scene& s) { with_nccl(s, NcclSource::Python).set("NCCL_SOCKET_IFNAME", "eth0"); },
       "warning bad-transport-setting cn[1-3]"},
      {"a script may put it right",
       [](Scene& s) {
         with_nccl(s).set("NCCL_SOCKET_IFNAME", "eth0").step.nccl = {"torchrun", {}, false};
       },
       "",
       {"the step's script may"}},
  });
}

Scene& logs(Scene& scene, const std::string& text) {
  with_nccl(scene).rdma().probed().moved("mlx5_0:1").rank(1).output = text;
  return scene;
}

constexpr const char* kStagedChannel =
    "NCCL INFO Channel 00/1 : 1[0] -> 0[0] [receive] via NET/IB/0/Shared\n";

TEST(Nccl, SettingsAreJudgedBesideAnMpiToo) {
  expect_diagnoses({
      {"it starts over the management network",
       [](Scene& s) { with_both(s).each(give_fab0_more_speed).set("NCCL_SOCKET_IFNAME", "mgmt"); },
       ""},
      {"the nodes' own files differ",
       [](Scene& s) {
         with_both(s).node(3).settings_files = {
             {SettingsKind::Nccl, "/etc/nccl.conf", {{"NCCL_IB_HCA", "mlx5_0"}}}};
       },
       ""},
      {"a file names no interface",
       [](Scene& s) {
         with_both(s).file(SettingsKind::Nccl, {{"NCCL_SOCKET_IFNAME", "eth9"}});
       },
       "warning bad-transport-setting cn[1-3]"},
      {"a file has Windows line ends",
       [](Scene& s) {
         with_both(s).file(SettingsKind::Nccl, {{"NCCL_SOCKET_IFNAME", "fab0"}});
         s.node(1).settings_files[0].windows_line_ends = true;
       },
       "warning bad-transport-setting cn1",
       {"sed -i"}},
      {"it must use RDMA, and can", [](Scene& s) { with_both(s).set("NCCL_NET", "IB"); }, ""},
      {"it must use RDMA, and there is none",
       [](Scene& s) {
         s.each([](NodeSnapshot& node) { node.nccl_beside_mpi.emplace(); }).set("NCCL_NET", "IB");
       },
       "warning bad-transport-setting cn[1-3]",
       {"no port is active"}},
      {"the program has no NCCL", [](Scene& s) { s.rdma().set("NCCL_IB_DISABLE", "1"); }, ""},
  });
  Scene scene;
  with_both(scene).set("NCCL_IB_DISABLE", "1");
  const Findings findings = scene.diagnosis().findings;
  ASSERT_FALSE(findings.empty());
  EXPECT_EQ(findings[0].id, FindingId::TransportFallback);
  EXPECT_EQ(findings[0].severity, Severity::Warning);
  EXPECT_THAT(findings[0].summary, testing::StartsWith("NCCL traffic will take"));
  EXPECT_EQ(findings[0].setting, "NCCL_IB_DISABLE");
}

TEST(Nccl, EveryPortThatIsNamedInFullNeedsTheGid) {
  static const auto with_list = [](Scene& scene, const char* list) {
    scene.rdma(LinkLayer::Ethernet).rdma(LinkLayer::Ethernet);
    scene.set("NCCL_IB_GID_INDEX", "3").set("NCCL_IB_HCA", list).each([](NodeSnapshot& node) {
      for (RdmaDevice& device : node.rdma_devices)
        device.ports[0].gids = {{3, "::ffff:10.3.0.1", "RoCE v2", "ib0"}};
      if (node.name == "cn2") node.rdma_devices[1].ports[0].gids[0].index = 5;
    });
  };
  expect_diagnoses({
      {"named",
       [](Scene& s) { with_list(with_nccl(s), "mlx5_0,mlx5_1:1"); },
       "warning bad-transport-setting cn2",
       {"mlx5_1:1 has 5"}},
      {"beside an MPI",
       [](Scene& s) {
         s.each([](NodeSnapshot& node) { node.nccl_beside_mpi.emplace(); });
         with_list(s, "mlx5_0,mlx5_1:1");
       },
       "warning bad-transport-setting cn2",
       {"mlx5_1:1 has 5"}},
      {"by a prefix", [](Scene& s) { with_list(with_nccl(s), "mlx5"); }, ""},
      {"left out", [](Scene& s) { with_list(with_nccl(s), "^mlx5_1"); }, ""},
  });
}

TEST(Nccl, ItsLogShowsWhetherGpudirectIsOff) {
  expect_diagnoses({
      {"in use",
       [](Scene& s) {
         logs(s, "[receive] via NET/IB/0/GDRDMA/Shared").set("NCCL_NET_GDR_LEVEL", "LOC");
       },
       ""},
      {"turned off",
       [](Scene& s) { logs(s, kStagedChannel).set("NCCL_NET_GDR_LEVEL", "LOC"); },
       "warning gpudirect-off cn[1-3]",
       {"unset NCCL_NET_GDR_LEVEL"}},
      {"the GPUs may not be built for it",
       [](Scene& s) {
         logs(s, std::string("NET/IB : GPU Direct RDMA Disabled for HCA 0\n") + kStagedChannel);
       },
       "",
       {"nvidia_peermem"}},
  });
}

TEST(Nccl, PairsThatAllFailMayBeTheProbesOwnDoing) {
  Scene scene;
  for (PairTiming& pair : with_nccl(scene).probed().run().timings.pairs)
    pair = {pair.src, pair.dst, 0, 0, PairStatus::Unreachable};
  const Diagnosis diagnosis = scene.diagnosis();
  EXPECT_EQ(diagnosis.verdict, Verdict::Incomplete);
  EXPECT_EQ(problems_in(diagnosis), "");
  EXPECT_THAT(words_in(diagnosis), testing::HasSubstr("no pair that was tried"));
  EXPECT_THAT(words_in(diagnosis), testing::Not(testing::HasSubstr("MPI")));
}

}  // namespace
}  // namespace fabric_diag

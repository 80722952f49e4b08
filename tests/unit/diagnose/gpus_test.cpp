#include "mpi/nearest.hpp"
#include "scene.hpp"
#include "scratch.hpp"

namespace fabric_diag {
namespace {

// Host memory streams at 20,000 MB/s over RDMA, and two GPUs at this rate.
Scene& with_device_rate(Scene& scene, float MBps, const std::vector<std::string>& modules) {
  GpuRun gpu{"", false, scene.ucx().rdma().probed().moved("mlx5_0:1").run().timings};
  for (PairTiming& pair : gpu.timings.pairs) pair.bandwidth_MBps = MBps;
  scene.run().gpus = {gpu, gpu};
  return scene.each([&](NodeSnapshot& node) { node.system.kernel_modules = modules; });
}

TEST(Gpus, GpudirectIsJudgedWithTheLayerInTheWay) {
  expect_diagnoses({
      {"DMA-BUF needs no module", [](Scene& s) { with_device_rate(s, 19000, {"nvidia"}); }, ""},
      {"an older PCIe link", [](Scene& s) { with_device_rate(s, 9500, {"nvidia"}); }, ""},
      {"no module",
       [](Scene& s) { with_device_rate(s, 4000, {"nvidia"}); },
       "warning gpudirect-off cn[1-3]",
       {"nvidia_peermem is not loaded"}},
      {"a pipeline through host memory",
       [](Scene& s) { with_device_rate(s, 14000, {"nvidia"}); },
       "",
       {"nvidia_peermem is not loaded"}},
      {"no known cause",
       [](Scene& s) {
         with_device_rate(s, 4000, {"nvidia", "nvidia_peermem"});
       },
       "",
       {"ACS"}},
      {"a setting",
       [](Scene& s) { with_device_rate(s, 12000, {"nvidia"}).set("UCX_IB_GPU_DIRECT_RDMA", "no"); },
       "warning gpudirect-off cn[1-3]",
       {"unset UCX_IB_GPU_DIRECT_RDMA"}},
  });
}

TEST(Gpus, AFailureLeavesTheVerdictOpenOnlyIfDeviceBuffersHaveWorked) {
  Scene scene;
  std::vector<GpuRun>& gpus = with_device_rate(scene, 19000, {}).run().gpus;
  gpus[1] = {"the budget ran out", false, {}};
  EXPECT_EQ(scene.diagnosis().verdict, Verdict::Ok);
  gpus[1] = {"a rank failed", true, {}};
  EXPECT_EQ(scene.diagnosis().verdict, Verdict::Incomplete);
  gpus[0] = gpus[1];
  EXPECT_EQ(scene.diagnosis().verdict, Verdict::Ok);
  EXPECT_THAT(words_in(scene.diagnosis()), testing::HasSubstr("GPU 0, GPU 1: a rank failed"));
}

TEST(Gpus, ABrokenPathFromOneIsNamed) {
  const auto with_broken = [](PairStatus status, bool are_all) {
    Scene scene;
    std::vector<GpuRun>& gpus = with_device_rate(scene, 19000, {}).run().gpus;
    for (GpuRun& gpu : gpus) {
      for (PairTiming& pair : gpu.timings.pairs) {
        if (are_all || (&gpu == &gpus[1] && (pair.src == 1 || pair.dst == 1))) pair.status = status;
      }
    }
    return scene.diagnosis();
  };
  EXPECT_EQ(problems_in(with_broken(PairStatus::Corrupt, false)), "warning data-corruption cn2");
  const Diagnosis cut = with_broken(PairStatus::Unreachable, false);
  EXPECT_EQ(problems_in(cut), "warning unreachable-node cn2");
  EXPECT_THAT(words_in(cut), testing::HasSubstr("from GPU 1"));
  EXPECT_EQ(problems_in(with_broken(PairStatus::Corrupt, true)), "");
}

TEST(Gpus, ASlowNodeExplainsSlowGpusAndNoChangedBytes) {
  Scene scene(4);
  ProbeRun& run = with_device_rate(scene, 19000, {}).run();
  for (TimingTable* table : {&run.timings, &run.gpus[0].timings}) {
    for (PairTiming& pair : table->pairs) pair.bandwidth_MBps /= pair.src == 1 ? 2 : 1;
  }
  for (PairTiming& pair : run.gpus[1].timings.pairs) {
    if (pair.src == 1) pair.status = PairStatus::Corrupt;
  }
  EXPECT_EQ(problems_in(scene.diagnosis()), "fault slow-node cn2; warning data-corruption cn2");
  scene.traffic(2).after.rdma_ports["mlx5_0:1"].sent += 9'000'000'000;
  EXPECT_EQ(problems_in(scene.diagnosis()), "warning data-corruption cn2");
}

TEST(Gpus, HaveTheirPlaceOnTheBusFromSysfs) {
  const Scratch root;
  const Path links = root.path() / "sys/bus/pci/devices";
  std::filesystem::create_directories(links);
  const auto place_of = [&](const std::string& address, const std::string& domain) {
    const Path file =
        root.write("sys/devices/pci0000:80/0000:80:01.0/" + address + "/numa_node", domain);
    std::filesystem::create_directory_symlink(file.parent_path(), links / address);
    return place_on_bus(address, root.path());
  };
  EXPECT_EQ(place_of("0000:81:00.0", "1\n"), "1/pci0000:80/0000:80:01.0/0000:81:00.0");
  EXPECT_EQ(place_of("0000:82:00.0", "-1\n"), "pci0000:80/0000:80:01.0/0000:82:00.0");
  EXPECT_EQ(place_on_bus("0000:83:00.0", root.path()), "");
}

TEST(Gpus, TakeTheAdapterThatSharesTheMostBridges) {
  const std::string root = "0/pci0000:10/0000:10:01.0/";
  const std::vector<std::string> adapters = {
      root + "0000:11:00.0/0000:13:00.0", root + "0000:12:00.0/0000:14:00.0",
      root + "0000:12:00.0/0000:14:00.1", "1/pci0000:80/0000:80:01.0/0000:81:00.0"};
  EXPECT_EQ(nearest_adapter(root + "0000:11:00.0/0000:15:00.0", 1, adapters), 0);
  EXPECT_EQ(nearest_adapter(root + "0000:12:00.0/0000:16:00.0", 2, adapters), 1);
  EXPECT_EQ(nearest_adapter(root + "0000:12:00.0/0000:17:00.0", 3, adapters), 2);
  EXPECT_EQ(nearest_adapter("1/pci0000:40/0000:41:00.0", 0, adapters), 3);
  EXPECT_EQ(nearest_adapter("10/pci0000:40/0000:41:00.0", 0, adapters), -1);
  EXPECT_EQ(nearest_adapter("", 0, {""}), -1);
}

}  // namespace
}  // namespace fabric_diag

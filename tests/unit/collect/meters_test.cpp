#include "collect/meters/device_meter.hpp"
#include "collect/meters/throttle_meter.hpp"
#include "fake_root.hpp"

namespace fabric_diag {
namespace {

TEST(Meters, ReadAQuotaOfAnyCgroupAboveInEitherVersion) {
  for (const auto& [line, file, label, unit] :
       {std::tuple("0::/slurm/job_1/task_0", "sys/fs/cgroup/slurm/job_1", "throttled_usec ",
                   "000000"),
        std::tuple("5:cpuset:/other\n4:cpu,cpuacct:/slurm/job_1", "sys/fs/cgroup/cpu/slurm",
                   "throttled_time ", "000000000")}) {
    const FakeRoot root;
    root.fill("proc/7", {{"cgroup", line}});
    ThrottleMeter meter(root.path());
    std::vector<float> shares;
    for (const char* seconds : {"900", "940", "940"}) {
      root.fill(file, {{"cpu.stat", std::string("nr_throttled 12\n") + label + seconds + unit}});
      CpuSample sample;
      sample.delayed = 0.9F;
      meter.read_cgroups(7, 100, sample);
      shares.push_back(sample.throttled);
    }
    EXPECT_THAT(shares, testing::ElementsAre(0, testing::FloatEq(0.4F), 0)) << line;
  }
}

TEST(Meters, TakeOnlyNewHeatForHeat) {
  const FakeRoot root;
  const Path cpu = "sys/devices/system/cpu/cpu5";
  root.fill(cpu / "cpufreq", {{"scaling_cur_freq", "1200000"}});
  ThrottleMeter meter(root.path());
  const auto read = [&](const char* count, const char* milliseconds) {
    root.fill(cpu / "thermal_throttle", {{"package_throttle_count", count},
                                         {"package_throttle_total_time_ms", milliseconds}});
    CpuSample sample;
    meter.read_heat({5, 5}, 100, sample);
    return std::tuple(sample.was_hot, sample.slowed_by_heat, sample.megahertz);
  };
  EXPECT_EQ(read("40", "9000"), std::tuple(false, 0, 1200));
  EXPECT_EQ(read("41", "59000"), std::tuple(true, 0.5F, 1200));
  EXPECT_FALSE(std::get<0>(read("90", "59100")));
}

TEST(Meters, NoticeOnlyPortsThatChange) {
  const FakeRoot root;
  const Path port = "sys/class/infiniband/mlx5_0/ports/1";
  root.fill(port, {{"state", "4: ACTIVE"}, {"rate", "200 Gb/sec (4X HDR)"}});
  root.fill(port / "counters", {{"symbol_error", "500"}, {"link_downed", "3"}});
  root.fill("sys/class/infiniband/mlx5_1/ports/1", {{"state", "1: DOWN"}});
  DeviceMeter meter(root.path());
  const auto changes = [&] {
    LinkSample sample;
    meter.read(sample);
    return sample.changes;
  };
  EXPECT_THAT(changes(), testing::IsEmpty());
  root.fill(port, {{"rate", "50 Gb/sec (1X HDR)"}});
  root.fill(port / "counters", {{"symbol_error", "520"}, {"link_downed", "4"}});
  EXPECT_THAT(changes(), testing::ElementsAre(testing::FieldsAre("mlx5_0:1", false, 1U, 50, 200,
                                                                 Counters{{"symbol_error", 20}})));
  std::filesystem::remove_all(root.path() / "sys/class/infiniband/mlx5_0");
  EXPECT_THAT(changes(), testing::ElementsAre(testing::Field(&DeviceChange::is_down, true)));
}

}  // namespace
}  // namespace fabric_diag

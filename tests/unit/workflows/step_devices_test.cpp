#include "slurm/step_devices.hpp"

#include <gtest/gtest.h>

#include "slurm/commands.hpp"
#include "slurm/step_room.hpp"
#include "step/plan.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// For step 0, from the words that scontrol shows.
std::string device_options(const std::string& job, const std::string& steps = "") {
  const Variables record = records_in("JobId=7 " + job, "JobId").at(0);
  return join(devices_for(record, records_in(steps, "StepId"), "0").srun_options(), " ");
}

TEST(StepDevices, AJobWithoutThemAsksForNothing) {
  EXPECT_EQ(device_options("TresPerTask=cpu=2"), "");
  EXPECT_EQ(device_options("", "StepId=7.0 TresPerStep=cpu:2"), "");
}

TEST(StepDevices, GpusThatOtherJobsShareAreNotTimed) {
  for (const std::string gres : {"shard:1", "mps:50", "gpu:1"}) {
    ProbePlan plan;
    plan.methods.emplace_back();
    plan.tests.gpu = true;
    StepInfo step;
    const auto steps = records_in("StepId=7.0 TresPerNode=gres/" + gres, "StepId");
    give_devices(plan, step, devices_for({}, steps, "0"));
    EXPECT_EQ(plan.tests.gpu, gres == "gpu:1") << gres;
  }
}

TEST(StepDevices, EachReleasesSpellingIsRead) {
  for (const std::string gpus : {"gres:gpu:8", "gres/gpu:a100:8", "gres/gpu=8", "gres/gpu"}) {
    EXPECT_EQ(device_options("TresPerJob=" + gpus), "--gpus-per-socket=1") << gpus;
  }
  EXPECT_EQ(device_options("", "StepId=7_2.0 TresPerNode=gres/gpu:1g.5gb,gres:bandwidth:4G"),
            "--gres=bandwidth:4G,gpu:1g.5gb:1");
}

TEST(StepDevices, AdaptersAreKeptBesideGpus) {
  EXPECT_EQ(device_options("TresPerNode=gres/nic:2,gres/gpu:4"),
            "--gpus-per-socket=1 --gres=nic:2");
  EXPECT_EQ(device_options("TresPerTask=cpu=4,gres/nic=1"), "--gres=nic:1");
}

TEST(StepDevices, OnlyASoleStepIsCopied) {
  const std::string job = "TresPerNode=gres/nic:2";
  const std::string step = "StepId=7.batch " + job + "\nStepId=7.0 TresPerNode=gres/nic:1\n";
  EXPECT_EQ(device_options(job, step), "--gres=nic:1");
  EXPECT_EQ(device_options(job, step + "StepId=7.1 TresPerNode=gres/nic:1"), "--gres=nic:2");
  EXPECT_EQ(device_options(job, step + "StepId=7_1.0"), "--gres=nic:2");
  EXPECT_EQ(device_options(job, "StepId=7.0"), "--gres=none");
}

TEST(StepRoom, NumbersAreTakenOnlyWhereTheyAreAmple) {
  const auto has_room = [](const char* limit, unsigned step, bool is_only_step) {
    return lack_of_step_numbers({step, 2, 1, is_only_step}, {{"MaxStepCount", limit}}).empty();
  };
  EXPECT_TRUE(has_room("40000", 19999, false));
  EXPECT_FALSE(has_room("40000", 20000, false));
  EXPECT_FALSE(has_room("100", 0, false));
  EXPECT_TRUE(has_room("2", 0, true));
  EXPECT_FALSE(has_room("1", 0, true));
  EXPECT_TRUE(has_room("", 0, false));
}

}  // namespace
}  // namespace fabric_diag

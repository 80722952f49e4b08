#include <gmock/gmock.h>

#include "measure/gpus.hpp"
#include "scratch.hpp"
#include "step/node/nccl_rank.hpp"

namespace fabric_diag {
namespace {

// The budget is spent, so that nothing is launched whatever else is in the way.
std::string why_gpus_are_not_timed(const std::string& visible_devices) {
  const Scratch scratch;
  StepInfo step;
  step.job.id = "1";
  ProbePlan plan;
  plan.nodes = {"cn1", "cn2"};
  plan.tasks = 2;
  plan.tests.gpu = true;
  plan.nccl.emplace();
  plan.methods.emplace_back();
  ProbeRun main;
  main.timings.pairs.emplace_back().status = PairStatus::Ok;
  main.nodes.resize(2);
  for (NodeSnapshot& node : main.nodes) {
    node.environment = Variables{{"SLURM_STEP_ID", "0"},
                                 {"SLURM_STEP_GPUS", "0,1"},
                                 {"CUDA_VISIBLE_DEVICES", visible_devices}};
  }
  const std::vector<GpuRun> runs =
      probe_gpus(plan, main, JobFolder::create(scratch.path(), step.job), Deadline::in(0));
  EXPECT_THAT(runs, testing::Each(testing::Field(&GpuRun::failed, false)));
  return runs.at(1).problem;
}

TEST(GpuProbe, MigSlicesAreLeftOutAndNothingHasFailed) {
  EXPECT_THAT(why_gpus_are_not_timed("MIG-4f1a,MIG-77c0"), testing::HasSubstr("MIG slices"));
  EXPECT_EQ(why_gpus_are_not_timed("0,1"), "the budget ran out");
}

TEST(NcclRank, GetsNoSettingThatNeedsAllOfANodesGpus) {
  const auto given = [](const std::string& name, const std::string& value) {
    NodeSnapshot node;
    node.nccl.emplace().library.path = "/venv/libnccl.so.2";
    node.settings_files = {{SettingsKind::Nccl, "/etc/nccl.conf", {{name, value}}}};
    return value_of(nccl_rank_command(node, {}, {}).environment, name);
  };
  EXPECT_EQ(given("NCCL_GRAPH_FILE", "/opt/graph.xml"), "/dev/null");
  EXPECT_EQ(given("NCCL_ALGO", "allreduce:NVLSTree"), "Ring,Tree");
  EXPECT_EQ(given("NCCL_ALGO", "Tree"), "");
}

}  // namespace
}  // namespace fabric_diag

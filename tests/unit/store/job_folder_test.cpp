#include "store/job_folder.hpp"

#include <gmock/gmock.h>

#include "scratch.hpp"
#include "store/later_steps.hpp"

namespace fabric_diag {
namespace {

StepInfo step_on_two_nodes(const std::string& id) {
  StepInfo step;
  step.job.id = "42";
  step.id = id;
  step.nodes = {"b", "a"};
  return step;
}

TEST(JobFolder, ALaterAttemptHasItsOwnFolder) {
  const Scratch scratch;
  JobIdentity job = step_on_two_nodes("0").job;
  JobFolder::create(scratch.path(), job);
  job.restarts = 2;
  JobFolder::create(scratch.path(), job);
  EXPECT_THAT(list_folder(scratch.path()),
              testing::ElementsAre("fabric-diag-42", "fabric-diag-42-r2",
                                   "fabric-diag-42-r2.private", "fabric-diag-42.private"));
}

TEST(JobFolder, IsFoundFromAnyOfItsPaths) {
  const Scratch scratch;
  const JobFolder made = JobFolder::create(scratch.path(), step_on_two_nodes("0").job);
  for (const char* id : {"10", "2", "batch"}) made.save_step(step_on_two_nodes(id));
  EXPECT_THAT(made.steps(), testing::ElementsAre("batch", "2", "10"));
  scratch.write("fabric-diag-42/step-2/report.json", "");
  const std::pair<const char*, const char*> cases[] = {
      {"fabric-diag-42", "10"},
      {"fabric-diag-42.private/", "10"},
      {"fabric-diag-42/step-2/.", "2"},
      {"fabric-diag-42/step-2/report.json", "2"},
      {"fabric-diag-42.private/step-batch", "batch"}};
  for (const auto& [path, step] : cases) {
    EXPECT_EQ(step_named_by(JobFolder::open(scratch.path() / path), scratch.path() / path), step);
  }
  EXPECT_THAT(error_of([&] { JobFolder::open(scratch.path() / "other"); }),
              testing::HasSubstr("other.private: No such file"));
}

TEST(JobFolder, AClaimHoldsUntilItIsStale) {
  const Scratch scratch;
  const JobFolder folder = JobFolder::create(scratch.path(), step_on_two_nodes("0").job);
  EXPECT_TRUE(folder.claim_shared(Shared::Probe, "key", 3600));
  EXPECT_FALSE(folder.claim_shared(Shared::Probe, "key", 3600));
  const Path marker = folder.private_folder() / "probes/key.claim";
  last_write_time(marker, last_write_time(marker) - std::chrono::hours(2));
  EXPECT_TRUE(folder.claim_shared(Shared::Probe, "key", 3600));
}

TEST(JobFolder, NodesThatAllDifferMakeOnlySoManyToolRecords) {
  const Scratch scratch;
  const JobFolder folder = JobFolder::create(scratch.path(), step_on_two_nodes("0").job);
  std::size_t claimed = 0;
  for (int node = 0; node < 300; ++node) {
    claimed += folder.claim_tool_record("0", Shared::Topology, std::to_string(node)) ? 1 : 0;
  }
  EXPECT_EQ(claimed, kMostToolRecords);
  EXPECT_EQ(list_folder(folder.private_folder() / "topologies").size(), kMostToolRecords);
  EXPECT_TRUE(folder.claim_tool_record("1", Shared::Topology, "299"));
}

TEST(JobFolder, ARepeatedStepLeadsToTheOneItRepeats) {
  const Scratch scratch;
  const JobFolder folder = JobFolder::create(scratch.path(), step_on_two_nodes("0").job);
  for (const char* id : {"3", "100", "1001"}) folder.save_step(step_on_two_nodes(id));
  EXPECT_TRUE(add_later_step(folder, {"1001", "now", Verdict::Fault, "1001"}));
  EXPECT_FALSE(add_later_step(folder, {"100", "now", Verdict::Ok, "3"}));
  folder.remove_step("100");
  EXPECT_THAT(list_folder(folder.public_folder()),
              testing::ElementsAre("later-steps.tsv", "step-1001", "step-3"));
  EXPECT_EQ(step_named_by(folder, folder.public_step("100")), "3");
  EXPECT_EQ(step_named_by(folder, folder.public_step("1001")), "1001");
  EXPECT_EQ(step_named_by(folder, folder.public_step("10")), "10");
}

TEST(JobFolder, KeepsALateSnapshotBesideMergedOnes) {
  const Scratch scratch;
  const StepInfo step = step_on_two_nodes("0");
  const JobFolder folder = JobFolder::create(scratch.path(), step.job);
  folder.save_step(step);
  NodeSnapshot node;
  node.name = "a";
  folder.save_snapshot(step, node);
  folder.merge_snapshots("0");
  EXPECT_THAT(list_folder(folder.private_step("0")),
              testing::ElementsAre("nodes.json", "step.json"));
  node.name = "b";
  folder.save_snapshot(step, node);
  const Evidence evidence = folder.load_evidence("0");
  ASSERT_EQ(evidence.nodes.size(), 2U);
  EXPECT_EQ(evidence.nodes[0].name, "b");
}

TEST(JobFolder, ANodesFileLeavesOutTheNodeListsAndLosesNothing) {
  const Scratch scratch;
  StepInfo step = step_on_two_nodes("0");
  step.nodes = {"cn1", "cn3"};
  step.job.nodes = {"cn1", "cn3", "cn4"};
  const JobFolder folder = JobFolder::create(scratch.path(), step.job);
  folder.save_step(step);
  NodeSnapshot node;
  node.name = "cn1";
  node.environment = {{"SLURM_JOB_NODELIST", "cn[1,3-4]"},
                      {"SLURM_STEP_NODELIST", "cn[1,3]"},
                      {"SLURM_NODELIST", "set-by-the-user"}};
  folder.save_snapshot(step, node);
  EXPECT_THAT(read_file(folder.private_step("0") / "nodes/cn1.json"),
              testing::Not(testing::HasSubstr("cn[")));
  EXPECT_EQ(folder.load_evidence("0").nodes.at(0).environment, node.environment);
  folder.merge_snapshots("0");
  EXPECT_EQ(folder.load_evidence("0").nodes.at(0).environment, node.environment);
}

}  // namespace
}  // namespace fabric_diag

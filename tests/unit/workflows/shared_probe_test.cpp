#include "workflows/shared_probe.hpp"

#include <gmock/gmock.h>

#include <csignal>

#include "scratch.hpp"
#include "step/interruption.hpp"
#include "workflows/publishing.hpp"

namespace fabric_diag {
namespace {

TEST(SharedProbe, AJobOfManyStepsKeepsOnlyTheProbesInReportsOrInUse) {
  const Scratch scratch;
  StepInfo step;
  step.job.id = "1";
  const JobFolder folder = JobFolder::create(scratch.path(), step.job);
  const SharedProbe shared(folder, "same nodes");
  for (const char* id : {"0", "200", "400", "600", "800", "1000"}) {
    step.id = id;
    step.probe_key = probe_key_of(id);
    folder.save(folder.shared_file(Shared::Probe, step.probe_key), ProbeRun());
    shared.offer(step, {});
    if (step.id == "400") keep_probe_of(folder, step);
  }
  std::vector<std::string> kept;
  for (const Path name : list_folder(folder.private_folder() / "probes")) {
    if (name.extension() == ".json") kept.push_back(name.stem());
  }
  EXPECT_THAT(kept, testing::UnorderedElementsAre("step-0", "step-400", "step-800", "step-1000"));
  EXPECT_EQ(shared.fresh().value().step, "1000");
  EXPECT_FALSE(SharedProbe(folder, "other nodes").fresh());
}

TEST(Interruption, ASignalToOneNodesTasksIsNotTheJobs) {
  const std::string first = "srun: error: cn1: tasks 0,4: Terminated\n";
  EXPECT_TRUE(has_reached_whole_step(SIGTERM, first, 2));
  EXPECT_FALSE(has_reached_whole_step(SIGTERM, "srun: error: cn1: task 0: Terminated\n", 2));
  EXPECT_FALSE(has_reached_whole_step(SIGTERM, first + "srun: error: cn2: task 1: Killed\n", 5));
  EXPECT_TRUE(has_reached_whole_step(SIGTERM, first + "srun: error: cn2: task 1: Terminated\n", 5));
  EXPECT_TRUE(has_reached_whole_step(SIGTERM, "srun: error: cn1: tasks 0-7: Terminated\n", 9000));
}

TEST(Interruption, IsReadFromSrunsWordOnItsTasks) {
  EXPECT_EQ(signal_to_tasks("srun: error: cn1: tasks 0,2: User defined signal 1\n", true), SIGUSR1);
  EXPECT_EQ(signal_to_tasks("srun: error: cn1: task 0: Real-time signal 10\n", true),
            SIGRTMIN + 10);
  EXPECT_EQ(signal_to_tasks("srun: error: cn1: task 0: Quit (core dumped)\n", false), SIGQUIT);
  EXPECT_EQ(signal_to_tasks("srun: error: cn1: task 0: Terminated\n", false), SIGTERM);
  EXPECT_EQ(signal_to_tasks("srun: error: cn1: task 0: Terminated\n", true), 0);
  EXPECT_EQ(signal_to_tasks("srun: error: cn1: task 0: Killed\n", false), 0);
  EXPECT_EQ(signal_to_tasks("srun: error: cn1: task 0: Segmentation fault\n", false), 0);
}

TEST(Interruption, AProbeThatEndedEarlyIsNotOkThoughItCoveredEveryNode) {
  const Scratch scratch;
  const Path copy = scratch.path() / "fabric-diag-1.private";
  std::filesystem::copy(Path(SOURCE_DIR) / "tests/stored/0.1.0" / copy.filename(), copy,
                        std::filesystem::copy_options::recursive);
  Evidence evidence = JobFolder::open(copy).load_evidence("0");
  for (PairTiming& pair : evidence.probe->timings.pairs) {
    pair.bandwidth_MBps = 46;
    pair.retests = 0;
  }
  ASSERT_EQ(judge(evidence).diagnosis.verdict, Verdict::Ok);
  evidence.probe->problem = "it was interrupted";
  EXPECT_EQ(judge(evidence).diagnosis.verdict, Verdict::Incomplete);
}

}  // namespace
}  // namespace fabric_diag

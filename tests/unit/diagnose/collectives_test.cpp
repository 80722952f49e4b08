#include "scene.hpp"

namespace fabric_diag {
namespace {

// The pairs predict 100 us.
CollectiveTests& allreduce_took(Scene& scene, float us, TeamStatus status = TeamStatus::Timed) {
  scene.probed().step.request.tests.collectives = true;
  scene.run().nodes = scene.nodes;
  CollectiveTests& tests = scene.run().collectives.emplace();
  tests.ranks = 6;
  tests.timings = {{CollectiveCall::Allreduce, 8, status, us, 100}};
  return tests;
}

Scene& force_linear(Scene& scene, const char* dynamic_rules = "1") {
  return scene.set("OMPI_MCA_coll_tuned_use_dynamic_rules", dynamic_rules)
      .set("OMPI_MCA_coll_tuned_allreduce_algorithm", "1");
}

void took_by_default(CollectiveTests& tests, float us, float plain_us = 100) {
  tests.timings_by_default = {{CollectiveCall::Allreduce, 8, TeamStatus::Timed, us, plain_us}};
}

TEST(SlowCollective, BlamesASettingOnlyIfTakingItBackHelps) {
  expect_diagnoses(
      {{"it helps",
        [](Scene& s) { took_by_default(allreduce_took(force_linear(s), 140), 50); },
        "warning slow-collective ",
        {"2.8 times", "unset OMPI_MCA_coll_tuned_allreduce_algorithm"}},
       {"it does not",
        [](Scene& s) { took_by_default(allreduce_took(force_linear(s), 400), 390); },
        "",
        {"did not cure"}},
       {"the machine was quieter",
        [](Scene& s) { took_by_default(allreduce_took(force_linear(s), 140), 70, 50); }, ""},
       {"no time to try",
        [](Scene& s) { allreduce_took(force_linear(s), 400); },
        "warning slow-collective ",
        {"chosen by OMPI_MCA_coll_tuned_allreduce_algorithm=1", "sweep --tests collectives"}},
       {"a setting that is ignored", [](Scene& s) { allreduce_took(force_linear(s, "0"), 400); },
        ""},
       {"an offload",
        [](Scene& s) {
          CollectiveTests& tests = allreduce_took(s, 400);
          took_by_default(tests, 90);
          tests.defaults = {{"OMPI_MCA_coll_hcoll_enable", "0"}};
        },
        "warning slow-collective ",
        {"export OMPI_MCA_coll_hcoll_enable=0"}}});
}

TEST(SlowCollective, ALibrarysOwnChoiceIsNoAlarm) {
  expect_diagnoses(
      {{"linear", [](Scene& s) { allreduce_took(s, 450); }, "", {"the pairs predict 100 us"}},
       {"sums outlast a fast link",
        [](Scene& s) {
          allreduce_took(s, 0).timings = {
              {CollectiveCall::Allreduce, 1 << 20, TeamStatus::Timed, 300, 25}};
        },
        ""},
       {"worse than any", [](Scene& s) { allreduce_took(s, 900); }, "warning slow-collective "},
       {"a hang",
        [](Scene& s) { allreduce_took(s, 0, TeamStatus::Hangs); },
        "fault slow-collective ",
        {"hangs"}},
       {"wrong sums", [](Scene& s) { allreduce_took(s, 0, TeamStatus::WrongResult); },
        "fault data-corruption "}});
}

TEST(SlowCollective, AThrottledNodeIsOneFinding) {
  Scene scene;
  allreduce_took(scene, 900).slow_members = {{"cn2", CollectiveCall::Allreduce, 8, 8, 1, 9}};
  EXPECT_EQ(problems_in(scene.diagnosis()), "warning slow-collective cn2");
  scene.run().slow_workers = {{"cn2", {400, 9000, 0}, {1000, 10000, 0}}};
  EXPECT_EQ(problems_in(scene.diagnosis()), "warning straggler cn2");
  EXPECT_THAT(words_in(scene.diagnosis()), testing::HasSubstr("the clock is low"));
}

TEST(TeamTests, SlowMemoryIsAWarningOnlyWhereNoCacheExplainsIt) {
  Scene scene;
  allreduce_took(scene, 90);
  scene.run().slow_workers = {{"cn2", {1000, 1500, 0}, {1000, 10000, 0}}};
  EXPECT_EQ(problems_in(scene.diagnosis()), "warning straggler cn2");
  EXPECT_THAT(words_in(scene.diagnosis()), testing::HasSubstr("copies memory at"));
  scene.run().slow_workers[0].own.memory_MBps = 3000;
  EXPECT_EQ(problems_in(scene.diagnosis()), "");
}

TEST(TeamTests, WhatWasAskedForAndNotDoneIsNotOk) {
  Scene scene;
  CollectiveTests& tests = allreduce_took(scene, 90);
  EXPECT_EQ(scene.diagnosis().verdict, Verdict::Ok);
  tests.ran_out_of_time = true;
  EXPECT_EQ(scene.diagnosis().verdict, Verdict::Incomplete);
  tests.ran_out_of_time = false;
  scene.step.request.tests.load = true;
  EXPECT_EQ(scene.diagnosis().verdict, Verdict::Incomplete);
  scene.run().load = {TeamStatus::Timed, 5000, 0.25, 2, 300, 900};
  EXPECT_EQ(scene.diagnosis().verdict, Verdict::Ok);
  EXPECT_THAT(words_in(scene.diagnosis()), testing::HasSubstr("incast traffic delays"));
  scene.run().load = {TeamStatus::WrongResult};
  EXPECT_EQ(problems_in(scene.diagnosis()), "fault data-corruption ");
}

}  // namespace
}  // namespace fabric_diag

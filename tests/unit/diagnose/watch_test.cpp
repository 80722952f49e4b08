#include <csignal>

#include "diagnose/watch/ending.hpp"
#include "diagnose/watch/summary.hpp"
#include "made_up_run.hpp"
#include "scene.hpp"

namespace fabric_diag {
namespace {

using Spoil = std::function<void(int, NodeSample&)>;

MadeUpRun run_on(int nodes) {
  MadeUpRun run({Scene(nodes).step.nodes});
  run.play(5);
  return run;
}

Diagnosis diagnosis_of(const MadeUpRun& run) {
  const Timeline timeline = run.chronicle.timeline();
  Scene scene(static_cast<int>(timeline.nodes.size()));
  scene.step.request = parse_request("watch");
  scene.timeline = timeline;
  return scene.diagnosis();
}

void pace(NodeSample& sample, float working, float polling, float delayed = 0,
          Rest rest = Rest::Timer) {
  sample.typical = sample.busiest = {sample.busiest.rank, working, polling, delayed, rest};
  sample.cpus.delayed = delayed;
}

// The others wait for node 3, which `own` describes.
Spoil held_up_by(const std::function<void(NodeSample&)>& own, float others_working = 0.1F) {
  return [=](int node, NodeSample& sample) {
    pace(sample, others_working, 1 - others_working);
    sample.cpus.megahertz = 3000;
    if (node == 3) own(sample);
  };
}

void sends(NodeSample& sample, float rate, float filled) {
  sample.links.tcp_sent = sample.links.queue.sent = rate;
  sample.links.queue.filled = filled;
  sample.links.queue.looks = 24;
}

Spoil on_node_3(const DeviceChange& change) {
  return [=](int node, NodeSample& sample) {
    if (node == 3) sample.links.changes = {change};
  };
}

const Spoil kMoreWork = held_up_by([](NodeSample& own) { pace(own, 1, 0); });
const Spoil kWorksAlone = [](int node, NodeSample& sample) {
  pace(sample, node == 3 ? 1 : 0, node == 3 ? 0 : 1);
  sample.links = {};
};

struct WatchedRun {
  const char* name;
  Spoil spoil;
  std::string problems;
  std::string words = "";
  std::string excluded = "";
  int samples = 12;
};

void expect_watched(const std::vector<WatchedRun>& cases) {
  for (const WatchedRun& one : cases) {
    SCOPED_TRACE(one.name);
    const Diagnosis diagnosis = diagnosis_of(run_on(8).play(one.samples, one.spoil));
    EXPECT_EQ(problems_in(diagnosis), one.problems);
    EXPECT_THAT(words_in(diagnosis), testing::HasSubstr(one.words));
    EXPECT_EQ(diagnosis.exclude.empty() ? "" : diagnosis.exclude[0], one.excluded);
    if (!one.problems.empty()) {
      EXPECT_EQ(diagnosis.findings.at(0).began, 50);
    }
  }
}

TEST(Watch, SaysWhyTheOthersWait) {
  const std::string named = "warning straggler cn3";
  const auto intruded = [](Owner owner) {
    return held_up_by([=](NodeSample& own) {
      pace(own, 0.5F, 0, 0.5F);
      own.cpus.intruders = {{77, owner, "secretminer", 0.5F, false}};
    });
  };
  expect_watched({
      {"more work", kMoreWork, named, "rank 2 on cn3: it has more work"},
      {"another user", intruded(Owner::OtherUser), named, "another process of another user", "cn3",
       4},
      {"one's own", intruded(Owner::User), named, "of yours", "", 4},
      {"a quota",
       held_up_by([](NodeSample& own) { pace(own, 0.3F, 0, own.cpus.throttled = 0.7F); }), named,
       "cgroup", "cn3", 4},
      {"heat", held_up_by([](NodeSample& own) { pace(own, 1, 0), own.cpus.was_hot = true; }, 0.6F),
       named, "heat", "cn3"},
      {"a low clock",
       held_up_by([](NodeSample& own) { pace(own, 1, 0), own.cpus.megahertz = 1200; }, 0.4F), named,
       "1200 MHz", "cn3"},
      {"swap", held_up_by([](NodeSample& own) { pace(own, 0.1F, 0, 0, Rest::Swap); }), named,
       "swapping"},
      {"I/O", held_up_by([](NodeSample& own) { pace(own, 0.1F, 0, 0, Rest::File); }), named,
       "waits for I/O"},
      {"hidden processes", held_up_by([](NodeSample& own) { pace(own, 0.3F, 0, 0.7F); }, 0.3F),
       named, "hidden from you"},
      {"an endless loop", kWorksAlone, named, "endless loop", "", 30},
  });
}

TEST(Watch, FindsNoStragglerInWhatHealthyJobsDo) {
  expect_watched({
      {"a short phase", kMoreWork, "", "", "", 7},
      {"a serial phase under the stall", kWorksAlone, "", "", "", 29},
      {"twice the work", held_up_by([](NodeSample& own) { pace(own, 1, 0); }, 0.5F), ""},
      {"a rank that sleeps", held_up_by([](NodeSample& own) { pace(own, 0.1F, 0); }), ""},
      {"another rank each time",
       held_up_by([](NodeSample& own) { pace(own, 1, 0), own.busiest_for = 2; }), ""},
      {"a master that waits",
       [](int node, NodeSample& one) { pace(one, node == 1 ? 0 : 1, node == 1 ? 1 : 0); }, ""},
      {"an I/O server",
       [](int node, NodeSample& one) {
         node == 1 ? pace(one, 0.1F, 0, 0, Rest::File) : pace(one, 1, 0);
       },
       ""},
      {"a hot node that keeps up", [](int node, NodeSample& one) { one.cpus.was_hot = node == 3; },
       ""},
      {"an older model",
       [](int node, NodeSample& one) {
         pace(one, node == 3 ? 1 : 0.6F, node == 3 ? 0 : 0.4F);
         one.cpus.megahertz = node == 3 ? 2200 : 3400;
         one.cpus.top_megahertz = node == 3 ? 2600 : 3800;
       },
       ""},
      {"too many threads everywhere, and a monitor on one node",
       [](int node, NodeSample& one) {
         pace(one, 0.5F, 0.1F, 0.4F);
         if (node == 3) one.cpus.intruders = {{77, Owner::System, "ptlrpcd", 0.3F, true}};
       },
       ""},
      {"a quota on all",
       [](int, NodeSample& one) { pace(one, 0.5F, 0, one.cpus.throttled = 0.5F); }, ""},
      {"a long checkpoint",
       [](int node, NodeSample& one) {
         kWorksAlone(node, one);
         if (node == 3) pace(one, 0.1F, 0, 0, Rest::File), one.links.rdma = 1e9;
       },
       "", "", "", 100},
  });
}

TEST(Watch, GivesALongRunLongerPhasesAndForgivesThoseThatPass) {
  MadeUpRun run = run_on(4);
  EXPECT_EQ(problems_in(diagnosis_of(run.play(1000).play(29, kMoreWork))), "");
  EXPECT_EQ(problems_in(diagnosis_of(run.play(1, kMoreWork))), "warning straggler cn3");
  EXPECT_EQ(problems_in(diagnosis_of(run.play(5))), "");
  EXPECT_EQ(problems_in(diagnosis_of(run.play(200, kMoreWork).play(5))), "warning straggler cn3");
  EXPECT_EQ(run.chronicle.news(), 2U);
  EXPECT_EQ(run.play(100, kMoreWork).chronicle.news(), 2U);
}

TEST(Watch, NamesALinkThatGoesBad) {
  const auto lose = [](int node, NodeSample& one) {
    if (node == 2 || node == 4) one.links.losses = {{made_up_address(2), 200, 10'000, false}};
  };
  expect_watched({
      {"errors", on_node_3({"ib0", false, 0, 0, 0, {{"symbol_error", 57}}}),
       "warning link-errors cn3", "rose by 57", "cn3", 1},
      {"the odd error", on_node_3({"ib0", false, 0, 0, 0, {{"symbol_error", 2}}}), "", "", "", 3},
      {"down", on_node_3({"ib0", true, 1}), "warning port-down cn3", "ib0 on cn3 went down", "cn3"},
      {"flapping", on_node_3({"ib0", true, 5}), "warning unstable-link cn3", "5 times", "cn3"},
      {"slower", on_node_3({"ib0", false, 0, 50, 200}), "warning link-degraded cn3",
       "fell to 50 Gb/s", "cn3"},
      {"a queue", [](int node, NodeSample& one) { sends(one, 2e7, node == 3 ? 0.85F : 0); },
       "warning slow-node cn3", "fell from 800 MB/s to 160", "cn3", 3},
      {"the root of a broadcast",
       [](int node, NodeSample& one) { sends(one, node == 3 ? 9e8 : 1e6, node == 3 ? 1 : 0); }, ""},
      {"a full link", [](int node, NodeSample& one) { sends(one, 1e8, node == 3 ? 1 : 0); }, "",
       "either slow or full"},
      {"a paused switch", [](int, NodeSample& one) { sends(one, 2e7, 0.9F); }, ""},
      {"a paced upload",
       [](int node, NodeSample& one) {
         sends(one, 1e7, node == 3 ? 1 : 0);
         one.links.queue.busiest_peer = "192.0.2.1";
       },
       ""},
      {"losses", lose, "warning unstable-link cn3", "with 2 peers", "cn3", 3},
      {"losses at a full link",
       [&](int node, NodeSample& one) { lose(node, one), one.links.tcp_received = 1e9; }, ""},
      {"the root of a gather",
       [&](int node, NodeSample& one) {
         lose(node, one), one.links.tcp_received = node == 3 ? 1e8 : 1e7;
       },
       ""},
      {"losses with one peer", [&](int node, NodeSample& one) { lose(node == 2 ? 2 : 0, one); },
       "warning unstable-link cn[2-3]"},
      {"losses everywhere",
       [](int node, NodeSample& one) {
         one.links.losses = {{made_up_address(node % 8), 200, 10'000, false}};
       },
       ""},
      {"a few losses",
       [&](int node, NodeSample& one) {
         if (node == 2 || node == 4) one.links.losses = {{made_up_address(2), 5, 100'000, false}};
       },
       ""},
  });
}

TEST(Watch, BlamesNoNodeForASwitchThatRestarts) {
  const auto down = [](int node, NodeSample& one) {
    if (node <= 4) one.links.changes = {{"ib0", true, 1}};
  };
  const Diagnosis diagnosis = diagnosis_of(run_on(8).play(1, down).play(3));
  EXPECT_EQ(problems_in(diagnosis), "warning unstable-link cn[1-4]");
  EXPECT_THAT(diagnosis.exclude, testing::IsEmpty());
}

TEST(Watch, KeepsABoundedHistoryOfTheWholeRun) {
  MadeUpRun run = run_on(2);
  int device = 0;
  run.play(1000, [&](int, NodeSample& one) {
    one.links.changes = {{"ib" + std::to_string(++device), false, 2}};
  });
  run.play(995, [](int, NodeSample& one) { one.working = 0.1F; });
  const Timeline timeline = run.chronicle.timeline();
  EXPECT_LE(timeline.episodes.size(), EpisodeLog::kMostEpisodes);
  EXPECT_EQ(timeline.episodes.size() + timeline.episodes_left_out, 2000U);
  const std::string& row = timeline.whole.cells.at(1);
  EXPECT_EQ(cell_count(row) * timeline.whole.column_seconds, 20'000);
  EXPECT_LE(cell_count(row), ChartRecorder::kMostColumns);
  const ChartCell early = cell_at(row, 30).value_or(ChartCell());
  EXPECT_NEAR(early.traffic, 2e8, 0.25e8);
  EXPECT_NEAR(early.waiting, 0.2, 0.02);
  EXPECT_NEAR(early.errors, 32, 4);
  EXPECT_NEAR(cell_at(row, 100).value_or(ChartCell()).waiting, 0.9, 0.02);
  EXPECT_EQ(timeline.recent.began, 19'700);
  EXPECT_EQ(cell_count(timeline.recent.cells.at(0)), 30U);
}

TEST(Watch, ASuspendedJobDoesNotStandStill) {
  const auto stop = [](int last) {
    return [last](int node, NodeSample& one) {
      node <= last ? pace(one, 0, 0, 0, Rest::Stopped) : pace(one, 0, 1);
      one.progressed = false;
    };
  };
  EXPECT_EQ(run_on(3).play(40, stop(3)).chronicle.still_seconds(), 0);
  EXPECT_EQ(run_on(3).play(40, stop(1)).chronicle.still_seconds(), 400);
}

TEST(Watch, TheAwaitedNodeIsNamedThoughTheLastSampleCatchesTheRanksLeaving) {
  MadeUpRun run = run_on(3);
  run.play(6, [](int node, NodeSample& one) {
    pace(one, 0, node == 2 ? 1e-5F : 1);
    one.progressed = false;
  });
  run.play(1, [](int node, NodeSample& one) {
    pace(one, 0, node == 1 ? 1 : 0);
    one.progressed = false;
  });
  run.chronicle.end({StepOutcome::Terminated});
  EXPECT_EQ(run.chronicle.timeline().ending.nodes, Lines{Scene(3).step.nodes[1]});
}

TEST(Watch, RdmaTrafficIsProgressUnlessItIsLittleOrOfFewNodes) {
  const auto still_seconds = [](int talking, float rate) {
    const auto spin = [=](int node, NodeSample& one) {
      pace(one, 0, 1);
      one.progressed = false;
      one.links.rdma = node <= talking ? rate : 0;
    };
    return run_on(16).play(4, spin).chronicle.still_seconds();
  };
  EXPECT_EQ(still_seconds(16, 2e7), 0);
  EXPECT_EQ(still_seconds(4, 2e7), 0);
  EXPECT_EQ(still_seconds(16, 2e4), 40);
  EXPECT_EQ(still_seconds(2, 1e9), 40);
}

TEST(Watch, ThreadsThatComputeAtOnceDoNotHideTheWait) {
  NodeReading reading{10, {{{"0", 0, 2, 99, true, true}}}};
  reading.ranks[0].seen.usage = {27.5, 0, 1};
  reading.ranks[0].seen.samples = {550, 150, 400, 0.25F};
  EXPECT_NEAR(NodeSummary().of(reading).typical.working, 0.25, 0.01);
}

TEST(Watch, SaysSoWhenTrafficMayBeAnybodys) {
  MadeUpRun run = run_on(3);
  EXPECT_FALSE(run.chronicle.timeline().is_blind);
  run.play(1, [](int node, NodeSample& one) { one.links.is_guessed = node == 2; });
  EXPECT_TRUE(run.chronicle.timeline().is_blind);
}

TEST(Watch, ARankThatPollsSocketsWaitsHoweverFewItsSamples) {
  NodeReading reading{1, {{{"0", 0, 2, 99, true}}}};
  reading.ranks[0].seen.usage = {0.2, 0.18, 1, 0, 900, 0, 300'000};
  reading.ranks[0].seen.samples = {4, 0, 1};
  EXPECT_NEAR(NodeSummary().of(reading).busiest.working, 0.005, 0.001);
}

TEST(Watch, CountsOnlyRealWorkAsProgress) {
  const auto progresses = [](const std::function<void(RankReading&, NodeReading&)>& change) {
    NodeReading reading{10, {{{"0", 0, 2, 99, true, true}}}};
    change(reading.ranks[0], reading);
    return NodeSummary().of(reading).progressed;
  };
  const auto runs = [](RankReading& rank, CodeSamples samples) {
    rank.seen.usage = {10, 0, 1};
    rank.seen.samples = samples;
  };
  EXPECT_TRUE(progresses([&](auto& rank, auto&) { runs(rank, {200, 0, 200}); }));
  EXPECT_FALSE(progresses([&](auto& rank, auto&) { runs(rank, {200, 190, 1}); }));
  EXPECT_FALSE(progresses([&](auto& rank, auto&) { runs(rank, {}); }));
  EXPECT_TRUE(progresses([](auto& rank, auto&) { rank.seen.usage.io_bytes = 100; }));
  EXPECT_FALSE(progresses([](auto& rank, auto&) { rank.seen.state = RankState::Uninterruptible; }));
  EXPECT_TRUE(progresses([](auto& rank, auto& node) {
    rank.seen.state = RankState::Uninterruptible, node.disk_bytes = 1e9;
  }));
}

// Such as "failed cn2!", where the mark says that it stands out.
std::string end_of(std::vector<Departure> departures, std::optional<double> told_to_end = {}) {
  const bool has_failed = std::any_of(departures.begin(), departures.end(),
                                      [](const Departure& one) { return one.code != 0; });
  const Ending ending =
      ending_of({std::move(departures), 3, has_failed, told_to_end, 1000, 900, 10});
  return std::string(name_of(ending.outcome)) + (ending.first ? " " + ending.first->host : "") +
         (ending.stands_out ? "!" : "");
}

TEST(Watch, NamesTheNodeThatWentFirstOnlyIfOneDid) {
  const auto killed = [](const char* host, double at, int number) {
    return Departure{host, at, 0, Exit::Signal, number};
  };
  const auto exited = [](const char* host, double at, int code) {
    return Departure{host, at, 0, Exit::Status, code};
  };
  const auto vanished = [](const char* host, double at) { return Departure{host, at}; };
  EXPECT_EQ(end_of({}), "completed");
  EXPECT_EQ(end_of({{"a", 999, 0, Exit::Unseen}}), "unknown");
  EXPECT_FALSE(ending_of({{exited("a", 999, 1)}, 3, true, {}, 1000, 990, 10, 940}).first);
  EXPECT_EQ(end_of({vanished("a", 950)}), "completed");
  EXPECT_EQ(end_of({exited("a", 999.01, 1), killed("b", 999, SIGSEGV), exited("c", 999.02, 1)}),
            "failed b!");
  EXPECT_EQ(
      end_of({killed("a", 999, SIGTERM), killed("b", 999.1, SIGTERM), killed("c", 999.2, SIGTERM)}),
      "terminated");
  EXPECT_EQ(
      end_of({killed("a", 990, SIGKILL), killed("b", 999, SIGKILL), killed("c", 999, SIGKILL)}),
      "failed a!");
  EXPECT_EQ(end_of({exited("a", 990, 1), exited("b", 995, 1), exited("c", 999, 1)}), "failed a");
  EXPECT_EQ(end_of({exited("a", 990, 99), killed("b", 999, SIGKILL)}, 985), "terminated");
  EXPECT_EQ(end_of({vanished("c", 895), killed("a", 999, SIGTERM), killed("b", 999, SIGTERM)}, 999),
            "failed c!");
  EXPECT_EQ(end_of({vanished("c", 100), killed("a", 999, SIGTERM), killed("b", 999, SIGTERM)}, 999),
            "terminated");
  EXPECT_EQ(end_of({vanished("a", 999), vanished("b", 999), vanished("c", 999)}), "unknown");
}

}  // namespace
}  // namespace fabric_diag

// From a report to the spool, and from there to the database.
#include "store/spool.hpp"

#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "history/intake.hpp"
#include "history_site.hpp"
#include "prolog/patrol.hpp"
#include "report/synthetic_reports.hpp"
#include "scratch.hpp"
#include "store/codec.hpp"
#include "workflows/recording.hpp"

namespace fabric_diag::history {
namespace {

using testing::HasSubstr;

class SiteSpool : public testing::Test, public MadeUpSite {
 protected:
  SiteSpool() {
    std::filesystem::create_directory(spool);
    ::chmod(spool.c_str(), 01733);
  }
  Path put(const std::string& name, const std::string& text) const {
    return scratch.write("spool/" + name, text, 0600);
  }
  void enter_report(const Report& report) { enter(parse_record(encode(record_of(report)))); }

  Scratch scratch;
  Path spool = scratch.path() / "spool";
  Path file = scratch.path() / "db";
};

TEST_F(SiteSpool, HoldsAStepsLastRecordAlone) {
  SiteRecord record = job("cn[1-4]");
  const auto as_it_is = [&] { return record; };
  leave_record(spool, as_it_is, 60);
  record.findings = blaming("cn3").findings;
  leave_record(spool, as_it_is, 60);
  leave_record(spool / "missing", as_it_is, 60);
  ASSERT_EQ(list_folder(spool).size(), 1U);
  EXPECT_EQ(take_in(spool, database, now).taken, 1);
  EXPECT_EQ(state("cn3"), "blamed");
  EXPECT_THAT(list_folder(spool), testing::ElementsAre(kSetAsideFolder));
}

TEST_F(SiteSpool, IsLeftToTheMachineThatKeepsTheHistory) {
  take_in(spool, database, now);
  scratch.write("spool/.set-aside/.keeper", "another-machine");
  put("record", encode(job("cn[1-4]")));
  EXPECT_THROW(take_in(spool, database, now), std::runtime_error);
  // The database has been moved here.
  enter(job("cn[1-4]"));
  EXPECT_EQ(take_in(spool, database, now).taken, 1);
}

TEST_F(SiteSpool, SetsBadInputAsideAndLeavesWhatIsNewer) {
  const std::string good = encode(blaming("cn3"));
  const Path outside = scratch.write("outside", good, 0600);
  std::filesystem::create_symlink(outside, spool / "link");
  std::filesystem::create_directory_symlink(scratch.path(), spool / kSetAsideFolder);
  std::filesystem::create_hard_link(outside, spool / "hard");
  ::mkfifo((spool / "pipe").c_str(), 0600);
  std::filesystem::create_directory(spool / "folder");
  std::filesystem::resize_file(put("huge", good), 1ULL << 36);
  ::chmod(put("shared", good).c_str(), 0666);
  put("cut", good.substr(0, good.size() / 2));
  put("empty", "");
  put("many", encode(SiteRecord{{}, "1", "0", 1, 1, "", "", "", {}, {{"n[1-999999]"}}}));
  put("name", encode(blaming("cn1 #x")));
  put("column",
      encode(SiteRecord{{}, "1", "0", 1, 1, "", "", "", {}, {{"n[1-3]", "", "", false, {1.0}}}}));
  put("newer", R"({"format":2,"data":[]})");
  put(".unfinished.partial", good);
  put("good", encode(job("cn[1-4]")));

  const Intake intake = take_in(spool, database, std::time(nullptr));
  EXPECT_EQ(std::tuple(intake.taken, intake.set_aside, intake.left), std::tuple(1, 12, 1));
  EXPECT_THAT(list_folder(spool),
              testing::ElementsAre(kSetAsideFolder, ".unfinished.partial", "newer"));
  EXPECT_EQ(state("cn3"), "unblamed");
  EXPECT_EQ(take_in(spool, database, std::time(nullptr) + 31 * kDay).set_aside_in_all, 0);
  EXPECT_EQ(read_file(outside), good);

  ::chmod(spool.c_str(), 01777);
  EXPECT_THAT(error_of([&] { take_in(spool, database, now); }), HasSubstr("mode 1733"));
}

TEST_F(SiteSpool, LosesAndRepeatsNothingWhenRunsOverlapAndAreKilled) {
  constexpr int kRounds = 8;
  constexpr int kJobsOfRound = 10;
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < kJobsOfRound; ++i) put(std::to_string(jobs), encode(blaming("cn3")));
    std::array<pid_t, 2> runs{};
    for (pid_t& run : runs) {
      if ((run = ::fork()) != 0) continue;
      ::_exit(error_of([&] {
                Database own(file);
                take_in(spool, own, now);
              }).empty()
                  ? 0
                  : 1);
    }
    ::usleep(1000 * round * round);
    for (const pid_t run : runs) {
      int status = 0;
      if (round + 1 < kRounds) ::kill(run, SIGKILL);
      ::waitpid(run, &status, 0);
      EXPECT_TRUE(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    }
  }
  Database kept(file);
  const Part worst = survey(kept, {}, now).parts.at(0);
  EXPECT_EQ(std::pair(worst.jobs_seen, worst.jobs_blamed()), std::pair(1L * jobs, 1L * jobs));
}

TEST_F(SiteSpool, LeavesANewerOrForeignDatabaseUntouched) {
  for (const auto& [change, refusal] : {std::pair("PRAGMA user_version = 2", "a newer fabric-diag"),
                                        {"PRAGMA application_id = 7", "is no history"}}) {
    std::filesystem::remove(file);
    Database(file).run_script(change);
    const std::string before = read_file(file);
    EXPECT_THAT(error_of([&] { Database{file}; }), HasSubstr(refusal));
    EXPECT_EQ(read_file(file), before);
  }
}

TEST_F(SiteSpool, GetsAReportsPartsAndNoneOfItsSettings) {
  Report report = synthetic::healthy(8);
  report.evidence.nodes[2].rdma_devices[0].ports[0].counters = {{"symbol_error", 9},
                                                                {"port_rcv_data", 5}};
  report.evidence.nodes[0].modules.emplace_back("/home/me/module");
  Finding degraded =
      synthetic::finding(FindingId::PcieDegraded, Severity::Warning, {"node3"}, "narrow", {}, "");
  degraded.avoid = degraded.nodes;
  degraded.device = "mlx5_0";
  Finding fallback =
      synthetic::finding(FindingId::TransportFallback, Severity::Fault, {}, "",
                         {"UCX_TLS=rc,sm rules it out", "btl=^openib in /etc/x"}, "");
  report.diagnosis.findings = {degraded, fallback};
  EXPECT_THAT(encode(record_of(report)),
              testing::Not(testing::ContainsRegex("rc,sm|openib|\"/|/etc|solver")));
  enter_report(report);

  const Part adapter = part("node3/mlx5_0:1");
  EXPECT_EQ(std::tuple(adapter.jobs_blamed(), adapter.hardware.guid, adapter.hardware.errors),
            std::tuple(1, "guid1", "symbol_error=9"));
  EXPECT_EQ(view().parts.at(0).name, "node3");
  EXPECT_EQ(part("node5").hardware.leaf, "switch2");
  EXPECT_NEAR(database.trend_of(part("uplinks of switch2")).samples().at(0).MBps, 12000, 200);
  EXPECT_EQ(view().settings.size(), 2U);
}

TEST_F(SiteSpool, GetsASlowCableAndNotItsNodes) {
  Report report = synthetic::slow_cable(4, 4, 4);
  std::vector<WiredSwitch>& switches = synthetic::timings(report).wiring.switches;
  for (int node = 0; node < 16; ++node) {
    // The leaves send by two of the four spines.
    for (int index = 0; index < 8; ++index)
      set_port_in(switches[index].exits, node, index < 4 ? 7 + node / 8 : 1 + node % 4);
  }
  enter_report(report);
  const SiteView site = view();
  EXPECT_EQ(std::pair(site.parts.at(0).kind, site.parts.at(0).jobs_blamed()),
            std::pair(PartKind::Cable, 1L));
  EXPECT_EQ(site.parts.at(1).state(), State::Unblamed);
  EXPECT_EQ(database.parts("kind = 'cable' AND measured > 0").size(), 8U);
}

TEST(PatrolRounds, KeepToIdleNodesAndTheShare) {
  const NodeStates states = parse_node_states(
      "tiny|t[1-2]|idle|idle|none\np|n[1-9]|idle|idle|none\np|n10|mixed|mixed|none\np|n11|planned|"
      "idle+planned|none\n");
  const auto text = [](const PatrolRound& round) {
    return fold_hosts(round.tested) + " " + fold_hosts(round.peers);
  };
  const SuspectList list =
      parse_suspects("n10\nn1 # with=n9 slow-pair\nn[4-5] # slow-node\n", "list");
  EXPECT_EQ(text(round_for_suspects({"n10", "n1", "n4", "n5"}, list, states, 4)), "n1 n[2-3]");
  EXPECT_EQ(text(round_for_suspects({"n4", "n5", "n1"}, list, states, 6)), "n[4-5] n[2-3,6]");
  EXPECT_EQ(text(round_for_suspects({"n10", "t1"}, list, states, 6)), " ");
  EXPECT_EQ(text(round_for_routine({"t1", "n11", "n10", "n7", "n2", "n3", "n8", "n6"}, states, 4)),
            "n[2,7] n[3,8]");
  EXPECT_EQ(std::pair(patrol_cap({}, 8), patrol_cap({}, 10'000)), std::pair(4UL, 200UL));
}

}  // namespace
}  // namespace fabric_diag::history

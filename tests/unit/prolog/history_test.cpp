// What the history makes of records.
#include <random>

#include "history/allowances.hpp"
#include "history_site.hpp"
#include "prolog/site_history.hpp"

namespace fabric_diag::history {
namespace {

class History : public testing::Test, public MadeUpSite {};

TEST_F(History, CountsAJobOnceAndItsStepsLatestRecord) {
  const SiteRecord first = blaming("cn3");
  SiteRecord second_step = first;
  second_step.step = "1";
  for (const SiteRecord& record : {first, first, second_step}) enter(record);
  EXPECT_EQ(std::tuple(view().jobs, part("cn3").jobs_seen, part("cn3").jobs_blamed()),
            std::tuple(1, 1, 1));

  for (SiteRecord later : {first, second_step}) {
    ++later.written_us;
    later.findings[0].nodes = "cn2";
    enter(later);
  }
  enter(first);
  EXPECT_EQ(std::tuple(part("cn3").jobs_blamed(), part("cn2").jobs_blamed(), state("cn3")),
            std::tuple(0, 1, "unblamed"));
  EXPECT_EQ(database.trend_of(part("cn1")).samples().size(), 1U);

  // Another user cannot take it back, and a number that Slurm gives again is another job.
  SiteRecord other = first;
  other.written_us += 9;
  other.findings.clear();
  enter(other, 2);
  other.time += 5;
  enter(other);
  EXPECT_EQ(std::pair(part("cn2").jobs_blamed(), part("cn2").jobs_seen), std::pair(1L, 3L));
}

TEST_F(History, PromotesOnceOnTwoUsersOrThreeJobsOfOne) {
  enter(blaming("cn1"), 1);
  enter(blaming("cn1"), 2);
  EXPECT_EQ(promote(), "cn1");
  EXPECT_EQ(promote(), "");
  for (const char* expected : {"", "", "cn7"}) {
    enter(blaming("cn7", "cn[5-8]"));
    EXPECT_EQ(promote(), expected);
  }
  for (const char* id : {"straggler", "rank-lost", "node-mismatch", "of-a-later-release"})
    enter(blaming("cn9", "cn[8-11]", id));
  EXPECT_EQ(state("cn9"), "unblamed");
}

TEST_F(History, BoundsWhatOneUserCanClaim) {
  for (UserId user : {1, 2, 3}) enter(blaming("cn1"), user);
  for (int i = 0; i < 20; ++i) {
    SiteRecord forged = blaming("cn[10-30],ghost", "cn[1-40],ghost");
    forged.kind = RecordKind::Verify;
    forged.rulings = {{"cn1", Standing::Cleared}, {"cn2", Standing::Confirmed}};
    enter(forged, 666);
  }
  EXPECT_EQ(std::pair(state("cn1"), state("cn2")),
            std::pair(name_of(State::Suspect), name_of(State::Unblamed)));
  EXPECT_EQ(part("cn10").evidence.points, 7);
  EXPECT_EQ(promote(), "cn[1,10-13]");
  EXPECT_EQ(promote(), "");
  now += kDay;
  EXPECT_EQ(promote(), "cn[14-17]");
  EXPECT_EQ(survey(database, {{}, false, {"cn1"}, {}}, now).parts.size(), 2U);
}

TEST_F(History, ClearsOnlyByWhatWouldHaveShownTheFault) {
  enter(blaming("cn3"));
  SiteRecord unmeasured = job("cn[1-4]");
  unmeasured.groups[0].MBps.clear();
  SiteRecord other_device = job("cn[1-4]");
  other_device.groups[0].adapters[0].name = "eth0";
  SiteRecord still_slow = job("cn[1-4]");
  still_slow.groups[0].MBps[2] = 700;
  for (const SiteRecord& record : {unmeasured, other_device, still_slow, job("cn[1-4]", 500)})
    enter(record);
  EXPECT_EQ(state("cn3"), "blamed");
  enter(job("cn[1-4]"));
  EXPECT_EQ(state("cn3"), "cleared");

  // It has come back, so one good job is no longer enough.
  enter(blaming("cn3"), 2);
  enter(job("cn[1-4]"));
  enter(blaming("cn3"), 3);
  enter(job("cn[1-4]"));
  EXPECT_EQ(promote(), "cn3");
  EXPECT_EQ(std::pair(part("cn3").evidence.claims_in_run, part("cn3").evidence.jobs_well_in_run),
            std::pair(3L, 2L));

  enter(verifying("cn3", Standing::Confirmed), 0);
  for (UserId user : {1, 2, 3, 4}) enter(job("cn[1-4]"), user);
  EXPECT_EQ(state("cn3"), "confirmed");
  enter(verifying("cn3", Standing::Cleared), 0);
  EXPECT_EQ(part("cn3").evidence.cleared_by, RecordKind::Verify);
  enter(blaming("cn3"), 2);
  EXPECT_EQ(std::pair(state("cn3"), part("cn3").evidence.users),
            std::pair(name_of(State::Blamed), 3L));
}

TEST_F(History, OneGoodJobClearsNeitherAFitfulFaultNorAConfirmedOne) {
  enter(blaming("cn2", "cn[1-4]", "unstable-link"));
  enter(verifying("cn3", Standing::Confirmed), 0);
  enter(job("cn[1-4]"));
  EXPECT_EQ(state("cn2"), "blamed");
  now += 40 * kDay;
  enter(job("cn[1-4]"));
  EXPECT_EQ(state("cn2"), "cleared");
  EXPECT_EQ(state("cn3"), "confirmed");
}

TEST_F(History, OneGoodPassOfVerifyClearsASlowCableAndNoFitfulOne) {
  for (const auto& [id, state_after] :
       {std::pair("slow-link", "cleared"), {"unstable-link", "suspect"}}) {
    for (const UserId user : {1, 2}) {
      SiteRecord record = job("cn[1-4]");
      record.findings = {{id, Severity::Fault, Accused::Nobody, "", "", {id}}};
      enter(record, user);
    }
    SiteRecord good = verifying("cn1", Standing::Undecided);
    good.cables[id] = 1000;
    enter(good, 0);
    EXPECT_EQ(state(id), state_after);
  }
}

TEST_F(History, ASquashedRootsCheckIsNoJob) {
  SiteRecord check = job("cn1");
  check.kind = RecordKind::Check;
  enter(check, 65534);
  EXPECT_EQ(view().jobs, 0);
  EXPECT_EQ(part("cn1").jobs_seen, 0);
}

TEST_F(History, ListsNoDeviceOnAUsersWord) {
  for (const UserId user : {1, 2}) {
    SiteRecord record = blaming("cn2");
    record.findings[0].device = "bogus0";
    enter(record, user);
  }
  EXPECT_THAT(suspect_entry(part("cn2"), now).charge.devices, testing::IsEmpty());
}

TEST_F(History, OneUsersRecordsCostOnlySoMuchInADay) {
  SiteRecord large = job("cn1");
  large.groups[0].nodes = "n[1-100000]";
  Allowances allowances(database, now);
  for (int record = 0; record < 25; ++record) {
    EXPECT_FALSE(allowances.is_spent(1));
    for (const UserId user : {0, 1}) allowances.charge(user, large);
  }
  EXPECT_TRUE(allowances.is_spent(1));
  EXPECT_FALSE(allowances.is_spent(0) || allowances.is_spent(2));

  database.change("INSERT INTO jobs VALUES (NULL, '9', 2, ?, zeroblob(20000000))", now);
  EXPECT_TRUE(Allowances(database, now + 60).is_spent(2));
  EXPECT_FALSE(Allowances(database, now + kDay).is_spent(2));
}

TEST_F(History, FindsTheNodeThatSlowPairsHaveInCommon) {
  enter(job("cn[5-6]"), 1);
  enter(job("cn[7-8]"), 2);
  for (int i = 0; i < 3; ++i) enter(job("cn[1,3]", 500), 3);
  enter(job("cn[2-3]", 500), 3);
  EXPECT_EQ(view().parts.front().state(), State::Unblamed);
  enter(job("cn[3-4]", 500), 3);
  EXPECT_EQ(promote(), "cn3");
  EXPECT_EQ(std::pair(part("cn3").jobs_blamed(), part("cn1").jobs_blamed()), std::pair(5L, 0L));
  EXPECT_TRUE(view().fabrics.empty());
}

TEST_F(History, TellsASlowerPartFromASlowerFabricAndFromNoise) {
  std::minstd_rand random(1);
  const auto run = [&](int count, double MBps, double share_of_cn2, const char* firmware) {
    for (int i = 0; i < count; ++i) {
      now += kDay / 2;
      SiteRecord record = job("cn[1-5]", MBps);
      for (double& figure : record.groups[0].MBps) figure *= 0.97 + 0.06 * (random() % 100) / 100;
      record.groups[0].MBps[1] *= share_of_cn2;
      record.groups[0].adapters[0].firmware = firmware;
      enter(record, i % 3);
    }
  };
  run(20, 1000, 1, "1.0");
  run(2, 600, 0.85, "1.0");
  run(10, 1000, 1, "1.0");
  EXPECT_EQ(std::pair(view().parts.front().state(), view().fabrics.at(0).drop.slower_since),
            std::pair(State::Unblamed, 0L));

  const Time upgraded = now + kDay / 2 + 60;
  run(6, 850, 1, "2.0");
  const Fabric fabric = view().fabrics.at(0);
  EXPECT_EQ(fabric.drop.slower_since, upgraded);
  ASSERT_EQ(fabric.changes.size(), 1U);
  EXPECT_EQ(fabric.changes[0].what + fabric.changes[0].from + fabric.changes[0].to,
            "firmware1.02.0");
  EXPECT_EQ(view().parts.front().state(), State::Unblamed);

  run(6, 850, 0.86, "2.0");
  EXPECT_EQ(view().parts.at(0).name, "cn2");
  EXPECT_NEAR(part("cn2").drop.share_of_past, 0.86, 0.03);
  EXPECT_EQ(view().parts.at(1).state(), State::Unblamed);
}

TEST_F(History, NamesTheModuleThatASettingComesWith) {
  for (int i = 0; i < 6; ++i) {
    SiteRecord record = job("cn[1-2]");
    record.modules = {"gcc", i < 2 ? "oldmpi" : "newmpi"};
    if (i < 2)
      record.findings = {{"transport-fallback", Severity::Fault, {}, "", "", {}, {"UCX_TLS"}}};
    enter(record, i);
    record.step = "1";
    enter(record, i);
  }
  const CostlySetting setting = view().settings.at(0);
  EXPECT_EQ(std::tuple(setting.count.setting, setting.count.jobs, setting.count.users),
            std::tuple("UCX_TLS", 2, 2));
  ASSERT_EQ(setting.modules.size(), 2U);
  EXPECT_EQ(std::pair(setting.modules[0].module, setting.modules[1].jobs_seen),
            std::pair(std::string("oldmpi"), 6L));
}

TEST_F(History, ThinsOldDetailAndKeepsTheCounts) {
  for (int i = 0; i < 6; ++i) {
    enter(blaming("cn3"), i % 2 + 1);
    for (int good = 0; good < 25; ++good) enter(job("cn[1-3]"), good);
  }
  enter(blaming("cn7", "cn[6-8]"));
  enter(blaming("cn7", "cn[6-8]"));
  now += 20 * kDay;
  enter(job("cn[4-6]"));
  database.thin(now, 7);
  EXPECT_EQ(database.number("SELECT count(*) FROM jobs"), 1);
  EXPECT_EQ(database.sightings_of(part("cn3").id).size(), 5U);
  EXPECT_THAT(survey(database, {{}, false, {"cn3", "cn4", "cn9"}, {}}, now).unmeasured_nodes,
              testing::ElementsAre("cn3", "cn9"));

  // Old blames do not add up for lack of the good jobs between them, and an open case goes on.
  enter(blaming("cn[3,7]", "cn[1-8]"));
  const Part old = part("cn3");
  EXPECT_EQ(std::tuple(old.jobs_blamed(), old.evidence.users, old.evidence.since,
                       old.evidence.last_enough),
            std::tuple(7, 2, now, 0));
  EXPECT_EQ(promote(), "cn7");
}

}  // namespace
}  // namespace fabric_diag::history

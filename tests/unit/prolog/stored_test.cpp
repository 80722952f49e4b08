// What each release stored, in tests/stored, must open whole.

#include <gmock/gmock.h>

#include "history/reading.hpp"
#include "history/survey.hpp"
#include "model/index_entry.hpp"
#include "prolog/baseline.hpp"
#include "prolog/suspects.hpp"
#include "scratch.hpp"
#include "store/codec.hpp"
#include "store/model_json.hpp"
#include "store/spool.hpp"
#include "store/tables/table_file.hpp"
#include "support/utc.hpp"
#include "workflows/publishing.hpp"

namespace fabric_diag {
namespace {

using testing::ElementsAre;

class StoredByFirstRelease : public testing::Test {
 protected:
  StoredByFirstRelease() {
    std::filesystem::copy(Path(SOURCE_DIR) / "tests/stored/0.1.0", scratch_.path(),
                          std::filesystem::copy_options::recursive);
  }
  const Path& stored() const { return scratch_.path(); }

 private:
  Scratch scratch_;
};

using ReadAndWrite = std::string (*)(const std::string&);

template <class Model>
std::string read_and_write(const std::string& text) {
  return encode(decode<Model>(text, "stored"));
}

// Empty containers are left out, since a later release may fill them.
std::map<std::string, Json> values_in(const std::string& text) {
  std::map<std::string, Json> values;
  const Json flat = Json::parse(text).flatten();
  for (const auto& [place, value] : flat.items()) {
    if (!value.is_null()) values[place] = value;
  }
  return values;
}

TEST_F(StoredByFirstRelease, EveryValueOfTheEvidenceIsRead) {
  const std::map<std::string, ReadAndWrite> readers = {
      {"aliases.json", read_and_write<AliasTable>},
      {"index.json", read_and_write<std::vector<IndexEntry>>},
      {"step.json", read_and_write<StepInfo>},
      {"nodes.json", read_and_write<std::vector<NodeSnapshot>>},
      {"inspection.json", read_and_write<Inspection>},
      {"likenesses", read_and_write<std::string>},
      {"probes", read_and_write<ProbeRun>},
      {"profiles", read_and_write<SoftwareProfile>},
      {"topologies", read_and_write<Topology>}};
  std::set<std::string> kinds_seen;
  for (const Path& file : std::filesystem::recursive_directory_iterator(stored())) {
    if (file.extension() != ".json" || file.filename() == "report.json") continue;
    const std::string kind =
        readers.count(file.filename()) != 0 ? file.filename() : file.parent_path().filename();
    kinds_seen.insert(kind);
    const std::string text = read_file(file);
    auto kept = values_in(readers.at(kind)(text));
    for (const auto& [place, value] : values_in(text))
      EXPECT_EQ(kept[place], value) << file << place;
  }
  EXPECT_EQ(kinds_seen.size(), readers.size());
}

// The wording may change. The verdict, the blame and the names of the members may not.
TEST_F(StoredByFirstRelease, ItsReportsAreRenderedAgain) {
  for (const char* name :
       {"fabric-diag-1/step-0", "fabric-diag-2/step-0", "fabric-diag-3/step-inspect-1"}) {
    const Path step = stored() / name;
    const Json before = Json::parse(read_file(step / "report.json"));
    std::filesystem::remove(step / "report.json");
    const JobFolder job = JobFolder::open(step);
    publish(job, judge(job.load_evidence(step_id_in(step))));
    const Json now = Json::parse(read_file(step / "report.json"));

    for (const char* place : {"/verdict", "/coverage/pairs_measured", "/exclude", "/findings/0/id",
                              "/findings/0/nodes", "/transport/devices"}) {
      EXPECT_EQ(now.at(Json::json_pointer(place)), before.at(Json::json_pointer(place))) << name;
    }
    const Json members = before.flatten();
    for (const auto& [place, value] : members.items()) {
      const bool in_later_item = testing::Value(place, testing::ContainsRegex("/[1-9][0-9]*(/|$)"));
      EXPECT_TRUE(in_later_item || now.contains(Json::json_pointer(place))) << name << place;
    }
  }
}

TEST_F(StoredByFirstRelease, ItsTablesAreRead) {
  EXPECT_EQ(step_repeated_by(JobFolder::open(stored() / "fabric-diag-1"), "2"), "0");
  const TimingTable table =
      load_timing_table(stored() / "fabric-diag-1/step-0/mpi-fabric-probe.tsv");
  EXPECT_EQ(table.pairs.size(), 6U);
  EXPECT_TRUE(table.screened);
}

TEST_F(StoredByFirstRelease, TheAdministratorsFilesAreRead) {
  const SuspectList list = parse_suspects(read_file(stored() / "suspects"), "suspects");
  ASSERT_EQ(list.entries.size(), 2U);
  EXPECT_THAT(list.entries[0].nodes, ElementsAre("cn1", "cn2"));
  EXPECT_EQ(list.entries[0].reason, "ticket 4711");
  EXPECT_EQ(utc_text(list.entries[0].expires.value()), "2031-01-31T00:00:00Z");
  EXPECT_FALSE(list.entries[1].expires);

  const Baseline baseline = parse_baseline(read_file(stored() / "baseline.yaml"), "baseline");
  const GroupBaseline* const group = group_of(baseline, "cn3");
  ASSERT_NE(group, nullptr);
  EXPECT_EQ(group->nodes, "cn[2-3]");
  EXPECT_EQ(group->ports.at("mlx5_0:1").rate_Gbps, 200);
  EXPECT_EQ(group->ports.at("mlx5_0:1").firmware, "20.31.1014");
  EXPECT_EQ(group->interfaces.at("fab0").mtu, 1500);
  EXPECT_EQ(group->memlock_bytes, 8U << 20);

  const std::string counters = read_file(stored() / "counters");
  const std::string sample = counters.substr(counters.find('\n') + 1);
  EXPECT_THAT(values_in(read_and_write<CounterSample>(sample)),
              testing::IsSupersetOf(values_in(sample)));
}

// Three jobs have blamed cn2. The spool holds a check, another job and the verify that confirmed
// it.
TEST(StoredHistory, OpensWholeAndTakesItsSpool) {
  const Scratch copy;
  std::filesystem::copy(Path(SOURCE_DIR) / "tests/stored/history-1", copy.path(),
                        std::filesystem::copy_options::recursive);
  history::Database database(copy.path() / "history.db");
  constexpr history::Time kThen = 1'798'800'000;
  history::SiteView view = survey(database, {{}, true, {}, {}}, kThen);
  const history::Part worst = view.parts.at(0);
  EXPECT_EQ(std::tuple(worst.name, worst.jobs_seen, worst.jobs_blamed(), worst.state()),
            std::tuple("cn2", 3, 3, history::State::Suspect));
  EXPECT_NEAR(view.trends.at(worst.id).at(2).MBps, 9.5, 1);
  EXPECT_EQ(view.settings.at(0).modules.at(0).module, "gcc/12");

  history::Ledger ledger(database);
  for (const std::string& name : list_folder(copy.path() / "spool")) {
    const std::string text = read_file(copy.path() / "spool" / name);
    EXPECT_THAT(values_in(read_and_write<SiteRecord>(text)),
                testing::IsSupersetOf(values_in(text)));
    EXPECT_TRUE(enter_record(ledger, parse_record(text), 0, kThen));
  }
  ledger.close();
  view = survey(database, {{"cn2"}, false, {}, {}}, kThen);
  EXPECT_EQ(view.parts.at(0).state(), history::State::Confirmed);
  EXPECT_EQ(view.stories.at(worst.id).size(), 4U);
}

}  // namespace
}  // namespace fabric_diag

#include <gmock/gmock.h>

#include "report/compare/json.hpp"
#include "report/render.hpp"
#include "report/synthetic_reports.hpp"
#include "scratch.hpp"

namespace fabric_diag {
namespace {

std::vector<std::string> changed_names(const Report& a, const Report& b, bool same_names = true) {
  std::vector<std::string> names;
  for (const Change& change : compare_reports(a, b, same_names).changes) {
    names.push_back(change.section + ": " + change.name);
  }
  return names;
}

void set_on_all_nodes(Report& report, const std::string& name, const std::string& value) {
  for (NodeSnapshot& node : report.evidence.nodes) node.environment[name] = value;
}

TEST(Diff, ReadsFromReportJsonAllThatItCompares) {
  for (Report report : {synthetic::faulty(16), synthetic::hung(), synthetic::snapshot_only(2),
                        synthetic::saved_table(4)}) {
    if (!report.evidence.nodes.empty()) report.evidence.nodes.back().environment["UCX_ODD"] = "1";
    const Report read = read_report_json("\xEF\xBB\xBF" + render_json(report), "file");
    EXPECT_THAT(changed_names(report, read), testing::IsEmpty());
    EXPECT_EQ(read.diagnosis.median_bandwidth_MBps, report.diagnosis.median_bandwidth_MBps);
  }
}

TEST(Diff, NamesWhatChangedAndNothingElse) {
  Report a = synthetic::healthy(4);
  Report b = a;
  set_on_all_nodes(a, "PATH", "/x:/y");
  set_on_all_nodes(b, "PATH", "/x:/x:/y");
  set_on_all_nodes(b, "SLURM_JOB_ID", "99");
  set_on_all_nodes(b, "PMIX_NAMESPACE", "slurm.pmix.99.0");
  b.evidence.step.job.id = "99";
  b.diagnosis.median_latency_us = 2 * a.diagnosis.median_latency_us;
  EXPECT_THAT(changed_names(a, b), testing::IsEmpty());
  EXPECT_EQ(compare_reports(a, b, true).timings.at(0).change_percent, 100);

  b.evidence.nodes[2].system.kernel = "7.0";
  b.diagnosis.transport.devices = {"eno1"};
  set_on_all_nodes(b, "UCX_TLS", "tcp");
  for (NodeSnapshot& node : b.evidence.nodes)
    std::reverse(node.modules.begin(), node.modules.end());
  EXPECT_THAT(changed_names(a, b), testing::ElementsAre("transport: devices", "modules: load order",
                                                        "variables: UCX_TLS", "system: kernel"));
}

TEST(Diff, DoesNotCompareTheAliasesOfTwoJobs) {
  Report a = synthetic::snapshot_only(2);
  Report b = a;
  set_on_all_nodes(a, "PATH", "/gpfs/dir1/bin:/opt/ucx-1.13/bin");
  set_on_all_nodes(b, "PATH", "/gpfs/dir2/bin:/opt/ucx-1.18/bin");
  const Change change = compare_reports(a, b, false).changes.at(0);
  EXPECT_THAT(*change.removed, testing::ElementsAre("/opt/ucx-1.13/bin"));
  EXPECT_THAT(*change.added, testing::ElementsAre("/opt/ucx-1.18/bin"));
  EXPECT_EQ(compare_reports(a, b, true).changes.at(0).added->size(), 2U);
}

TEST(Diff, KeepsUsersTextAsText) {
  const Report a = synthetic::snapshot_only(2);
  Report b = a;
  set_on_all_nodes(b, "UCX_X", "<img src=x>\x1b[2J\xff");
  const Diff diff = compare_reports(a, b, true);
  EXPECT_THAT(render_diff_html(diff), testing::HasSubstr("&#60;img src=x&#62;\\x1b[2J"));
  EXPECT_THAT(render_diff(diff), testing::HasSubstr("(none) -> <img src=x>\\x1b[2J"));
  EXPECT_THAT(render_diff_json(diff), testing::HasSubstr("\\u001b[2J\\ufffd"));
}

TEST(Diff, SaysWhyAFileIsNoReport) {
  const std::string whole = render_json(synthetic::snapshot_only(2));
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {whole.substr(0, whole.size() / 2), "not a whole report.json"},
           {"[1]", "not the report.json of a step"},
           {R"({"schema": 1, "verdict": "ok"})", "not a whole report.json"},
           {R"({"schema": 2, "verdict": "ok"})", "a newer fabric-diag"}}) {
    EXPECT_THAT(error_of([&text = text] { read_report_json(text, "theirs.json"); }),
                testing::AllOf(testing::HasSubstr("theirs.json"), testing::HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace fabric_diag

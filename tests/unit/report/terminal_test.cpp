#include <fcntl.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "report/render.hpp"
#include "report/synthetic_reports.hpp"
#include "support/descriptor.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string plain_verdict(const Report& report) {
  return render_verdict(report, {false, "r.html"});
}

TEST(TerminalVerdict, IsOneLineWhenAllIsWell) {
  Report report = synthetic::healthy(2);
  report.diagnosis.findings = {
      synthetic::finding(FindingId::ToolUnavailable, Severity::Note, {}, "fi_info stalled"),
      synthetic::finding(FindingId::NothingToCompare, Severity::Note, {}, "only two nodes")};
  EXPECT_EQ(plain_verdict(report),
            "fabric-diag: OK on 2 nodes (Open MPI 4.1.4, ucx rc_mlx5 on mlx5_0:1; 2/2 pairs in 1.9 "
            "s; median 11,900 MB/s, 1.10 us; nothing to compare with); report: r.html\n");
}

TEST(TerminalVerdict, SaysWhereTheTimingsCameFromOrThatThereAreNone) {
  Report later = synthetic::healthy(4);
  later.evidence.step.id = "3";
  EXPECT_THAT(plain_verdict(later), HasSubstr("12/12 pairs, from step 0"));
  EXPECT_THAT(plain_verdict(synthetic::snapshot_only(1)),
              HasSubstr("OK on 1 node (Open MPI 4.1.4; snapshot only, no traffic sent)"));
  EXPECT_THAT(plain_verdict(synthetic::saved_table(3)),
              HasSubstr("OK on 3 nodes (6/6 pairs from a saved table"));
}

TEST(TerminalVerdict, GivesTheAnswerThenEvidenceThenTheNextStep) {
  Report report = synthetic::faulty(16);
  report.diagnosis.findings.erase(report.diagnosis.findings.begin() + 1);
  EXPECT_EQ(plain_verdict(report),
            "fabric-diag: FAULT on 16 nodes (Open MPI 4.1.4, ucx rc_mlx5 on mlx5_0:1; 239/240 "
            "pairs in 1.9 s)\n"
            "  slow-node  node7 sends at 2,950 MB/s; the others at 11,900 MB/s\n"
            "             its port runs at 25 Gb/s (1X EDR), theirs at 100 Gb/s (4X EDR)\n"
            "             confirmed alone, 3 times\n"
            "             ask your site to check the cable\n"
            "  slow-pair  node3 sends to node11 at 8,330 MB/s, 70% of normal\n"
            "             the way back is normal\n"
            "             keep one of the two out of the job\n"
            "  to avoid these nodes: --exclude='node[2-3,7]'\n"
            "  report: r.html\n");
}

TEST(TerminalVerdict, NamesTheNodesWhenTheSummaryDoesNot) {
  EXPECT_THAT(plain_verdict(synthetic::slow_switch()), HasSubstr("70% of normal (node[5-8])\n"));
}

TEST(TerminalVerdict, StaysWithinFifteenLinesAndLosesNoKindOfFinding) {
  for (const std::size_t kinds : {1, 2, 11, 30}) {
    Report report = synthetic::faulty(16);
    Findings& findings = report.diagnosis.findings = {};
    for (std::size_t count = 0; count < 60; ++count) {
      const auto id = static_cast<FindingId>(count % kinds);
      findings.push_back(synthetic::finding(id, Severity::Fault, {}, "two\nlines",
                                            {"a", "b\nc", "d"}, fmt::format("advice {}", count)));
      const std::string verdict = plain_verdict(report);
      EXPECT_LE(split_lines(verdict).size(), 15U) << verdict;
      EXPECT_THAT(verdict, HasSubstr(std::string(name_of(id))));
      EXPECT_THAT(verdict, HasSubstr("advice 0"));
      EXPECT_THAT(verdict, testing::EndsWith("--exclude='node[2-3,7]'\n  report: r.html\n"));
    }
  }
}

TEST(TerminalVerdict, ShowsOnlyTheNotesThatExplainAnIncompleteRun) {
  Report report = synthetic::snapshot_only(2);
  report.diagnosis.verdict = Verdict::Incomplete;
  report.diagnosis.findings = {
      synthetic::finding(FindingId::ToolUnavailable, Severity::Note, {}, "fi_info stalled"),
      synthetic::finding(FindingId::ProbeNotRun, Severity::Note, {}, "no compiler")};
  EXPECT_THAT(plain_verdict(report), HasSubstr("probe-not-run  no compiler"));
  EXPECT_THAT(plain_verdict(report), Not(HasSubstr("fi_info")));
}

TEST(TerminalVerdict, HasColourOnlyWhenAsked) {
  EXPECT_THAT(render_verdict(synthetic::hung(), {true, ""}), HasSubstr("\x1b[1;31mFAULT\x1b[0m"));
  EXPECT_THAT(plain_verdict(synthetic::hung()), Not(HasSubstr("\x1b")));
}

TEST(TerminalVerdict, WantsColourOnATerminalWithoutNoColor) {
  const Descriptor terminal(posix_openpt(O_RDWR | O_NOCTTY));
  if (!terminal) GTEST_SKIP() << "no pseudo-terminal";
  const Descriptor file(open("/dev/null", O_WRONLY));
  setenv("NO_COLOR", "1", 1);
  EXPECT_FALSE(wants_colour(terminal.get()));
  setenv("NO_COLOR", "", 1);
  EXPECT_TRUE(wants_colour(terminal.get()));
  unsetenv("NO_COLOR");
  EXPECT_TRUE(wants_colour(terminal.get()));
  EXPECT_FALSE(wants_colour(file.get()));
}

}  // namespace
}  // namespace fabric_diag

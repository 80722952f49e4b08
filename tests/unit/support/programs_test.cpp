#include "support/programs.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/stat.h>

#include <csignal>

#include "scratch.hpp"
#include "support/ownership.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {
Command shell(const std::string& script) { return {{"/bin/sh", "-c", script}, {}}; }

// A FIFO that processes hold open for as long as they live.
class Lifeline {
 public:
  Lifeline() {
    ::mkfifo(path_.c_str(), 0600);
    reader_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  }
  Command held_by(const std::string& script) const {
    return shell("exec 3>" + shell_quote(path_.string()) + "; " + script);
  }
  bool is_let_go() const {
    pollfd watched{reader_.get(), POLLIN, 0};
    return ::poll(&watched, 1, 30'000) == 1 && (watched.revents & POLLHUP) != 0;
  }

 private:
  Scratch scratch_;
  Path path_ = scratch_.path() / "fifo";
  Descriptor reader_;
};

}  // namespace

TEST(CaptureDeathTest, AToolDoesNotOutliveAnOwnerThatIsKilled) {
  const Lifeline lifeline;
  EXPECT_EXIT(capture(lifeline.held_by("kill -KILL $PPID; exec sleep 60"), Deadline::in(60)),
              testing::KilledBySignal(SIGKILL), "");
  EXPECT_TRUE(lifeline.is_let_go());
}

TEST(Capture, OneStalledOrMissingProgramDoesNotLoseTheOthers) {
  const auto results = capture_all(
      {shell("exec sleep 600"), {{"/no/such"}, {}}, shell("echo out; echo err >&2; exit 3")},
      Deadline::in(2));
  EXPECT_FALSE(results[0].status);
  EXPECT_THAT(results[1].output, testing::HasSubstr("cannot run /no/such"));
  EXPECT_EQ(results[2].output, "out\nerr\n");
  EXPECT_EQ(results[2].status.value().code, 3);
}

TEST(Capture, CutsLongOutput) {
  const Captured result = capture(shell("seq 100000"), Deadline::in(60), 4);
  EXPECT_EQ(result.output, "1\n2\n");
  EXPECT_TRUE(result.truncated);
  EXPECT_TRUE(result.success());
}

TEST(ShellQuote, WordsSurviveAShell) {
  for (const std::string word : {"plain", "", "a b", "it's", "$(x) `y` *", "cn[1-2]", "a\nb"}) {
    EXPECT_EQ(capture(shell("printf %s " + shell_quote(word)), Deadline::in(60)).output, word);
  }
}

TEST(Files, WritingReplacesALinkInsteadOfFollowingIt) {
  const Scratch scratch;
  const Path victim = scratch.write("victim", "mine");
  std::filesystem::create_symlink(victim, scratch.path() / "report");
  write_atomically(scratch.path() / "report", "new");
  EXPECT_EQ(read_file(victim), "mine");
  EXPECT_THAT(list_folder(scratch.path()), testing::ElementsAre("report", "victim"));
}

TEST(Files, ALinkIsNoOwnFolder) {
  const Scratch scratch;
  std::filesystem::create_directory_symlink(scratch.path(), scratch.path() / "link");
  EXPECT_THROW(make_own_folder(scratch.path() / "link", 0700), std::system_error);
}

TEST(Files, OnlyTheFirstClaimWins) {
  const Scratch scratch;
  EXPECT_TRUE(claim(scratch.path() / "key"));
  EXPECT_FALSE(claim(scratch.path() / "key"));
}

}  // namespace fabric_diag

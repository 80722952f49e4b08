#include "model/request.hpp"

#include <gmock/gmock.h>

#include "scratch.hpp"

namespace fabric_diag {

TEST(Request, HasDefaults) {
  const Request request = parse_request("probe");
  EXPECT_EQ(request.mode, Mode::Probe);
  EXPECT_EQ(request.budget_seconds, 30);
  EXPECT_EQ(request.ranks_per_node, 1);
  EXPECT_FALSE(request.strict || request.quiet);
}

TEST(Request, TakesEveryKey) {
  const Request request = parse_request("env,budget=2.5,dir=/a b/c=d,ppn=4,strict,quiet");
  EXPECT_EQ(request.mode, Mode::Env);
  EXPECT_EQ(request.budget_seconds, 2.5);
  EXPECT_EQ(request.dir, "/a b/c=d");
  EXPECT_EQ(request.ranks_per_node, 4);
  EXPECT_TRUE(request.strict && request.quiet);
}

TEST(Request, ChoosesTests) {
  const auto chosen = [](const char* text) {
    const Tests tests = parse_request(text).tests;
    return std::tuple(tests.collectives, tests.load, tests.gpu);
  };
  EXPECT_EQ(chosen("probe"), std::tuple(false, false, true));
  EXPECT_EQ(chosen("probe,tests=pairs"), std::tuple(false, false, false));
  EXPECT_EQ(chosen("probe,tests=load+collectives,quiet"), std::tuple(true, true, false));
  EXPECT_EQ(chosen("probe,tests=all"), std::tuple(true, true, true));
  for (const char* bad : {"probe,tests", "probe,tests=", "probe,tests=load+", "probe,tests=gpus"})
    EXPECT_THAT(error_of([&] { parse_request(bad); }), testing::HasSubstr("load and gpu")) << bad;
}

TEST(Request, HasRoomForAnyPathAndNoMore) {
  EXPECT_EQ(parse_request("env,dir=" + std::string(8184, 'x')).dir.size(), 8184);
  EXPECT_THAT(error_of([] { parse_request("env,dir=" + std::string(8185, 'x')); }),
              testing::StartsWith("the value is over 8192 bytes"));
}

TEST(Request, ARefusalListsWhatIsValid) {
  for (const char* bad : {"", "prob", "probe,", "probe,budget", "probe,budget=0", "probe,budget=5s",
                          "probe,budget=nan", "probe,budget=1.2.3", "probe,ppn=1.5", "probe,ppn=-1",
                          "probe,dir=", "probe,strict=0", "env,probe", "watch,interval=0.5",
                          "watch,stall=0", "probe,watch=1"}) {
    EXPECT_THAT(error_of([&] { parse_request(bad); }), testing::HasSubstr("env, probe or off"))
        << bad;
  }
}

}  // namespace fabric_diag

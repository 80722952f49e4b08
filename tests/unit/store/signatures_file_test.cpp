#include "store/signatures_file.hpp"

#include <gmock/gmock.h>

#include "scratch.hpp"

namespace fabric_diag {

TEST(SignaturesFile, TheSitesComeBeforeTheInstalledOnes) {
  const Scratch scratch;
  Config config;
  const std::size_t installed = load_signatures(config).signatures.size();
  config.signatures_file = scratch.write(
      "site.yaml",
      "\xEF\xBB\xBFsignatures:\r\n- match: on fire\r\n  cause: hot\r\n  advice: run\r\n");
  const auto all = load_signatures(config).signatures;
  ASSERT_GT(installed, 0U);
  ASSERT_EQ(all.size(), installed + 1);
  EXPECT_THAT(all.front().match, testing::ElementsAre("on fire"));
}

TEST(SignaturesFile, AnErrorSaysWhereAndWhat) {
  const std::pair<const char*, const char*> cases[] = {
      {"signatures:\n- {match: '', cause: a, advice: b}", "s.yaml: signature 1: match is empty"},
      {"signatures:\n- {match: a, cause: a}", "s.yaml: signature 1: advice is empty"},
      {"signatures:\n- {matches: a}", "s.yaml:2: signatures.matches: unknown key"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(error_of([&] { parse_signatures(bad.first, "s.yaml"); }),
                testing::StartsWith(bad.second));
  }
}

}  // namespace fabric_diag

#include <gmock/gmock.h>

#include "support/files.hpp"
#include "tests/fuzz/targets.hpp"

namespace fabric_diag {

TEST(FuzzTargets, AcceptTheirSeedsAndSurviveThemCutShort) {
  const Path seeds = SOURCE_DIR "/tests/fuzz/seeds";
  ASSERT_EQ(list_folder(seeds).size(), fuzz_targets().size());
  for (const auto& [name, target] : fuzz_targets()) {
    EXPECT_THAT(list_folder(seeds / name), testing::Not(testing::IsEmpty())) << name;
    for (const std::string& file : list_folder(seeds / name)) {
      const std::string seed = read_file(seeds / name / file);
      EXPECT_TRUE(target(seed)) << name << "/" << file;
      EXPECT_NO_THROW(target(seed.substr(0, seed.size() / 2))) << name << "/" << file;
    }
  }
}

}  // namespace fabric_diag

#include "store/config_file.hpp"

#include <gmock/gmock.h>

#include "scratch.hpp"

namespace fabric_diag {

TEST(Config, ReadsTheSameHoweverItWasSaved) {
  for (const char* text :
       {"expect:\n  devices: [ib0]\n  bandwidth_MBps: 11000\nprolog:\n  action: drain\n",
        "\xEF\xBB\xBF# site\r\nexpect:\r\n  devices: ib0\r\n  bandwidth_MBps: '11000'\r\n\r\n"
        "prolog: {action: drain}",
        "# site\rexpect:\r  devices: [ib0]\r  bandwidth_MBps: 11000\rprolog:\r  action: drain\r"}) {
    const Config config = parse_config(text, "site.yaml");
    EXPECT_THAT(config.expect.devices, testing::ElementsAre("ib0"));
    EXPECT_EQ(config.expect.bandwidth_MBps, 11000);
    EXPECT_EQ(config.prolog.action, PrologAction::Drain);
  }
}

TEST(Config, AnEmptyFileOrSectionKeepsTheDefaults) {
  EXPECT_FALSE(parse_config("", "site.yaml").prolog.enabled);
  EXPECT_FALSE(parse_config("expect:\n  # none yet\n", "site.yaml").expect.bandwidth_MBps);
}

TEST(Config, AnErrorNamesFileLineAndKey) {
  const std::pair<const char*, const char*> cases[] = {
      {"expect:\n  device: [ib0]\n", "site.yaml:2: expect.device: unknown key"},
      {"expect:\n  bandwidth_MBps: 11,000\n", "site.yaml:2: expect.bandwidth_MBps: expected a num"},
      {"prolog:\n\n  action: kill\n", "site.yaml:3: prolog.action: expected one of log, drain"},
      {"silence: [slow-nod]", "site.yaml:1: silence: expected one of slow-node"},
      {"expect: {}\nexpect: {}\n", "site.yaml:2: expect: given twice"},
      {"expect: [\n", "site.yaml:"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(error_of([&] { parse_config(bad.first, "site.yaml"); }),
                testing::StartsWith(bad.second));
  }
}

}  // namespace fabric_diag

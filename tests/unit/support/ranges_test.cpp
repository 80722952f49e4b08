#include "support/ranges.hpp"

#include <gmock/gmock.h>

#include "scratch.hpp"

namespace fabric_diag {
using testing::ElementsAre;
using testing::HasSubstr;

TEST(HostList, ExpandsRangesPaddingAndSeveralBrackets) {
  EXPECT_THAT(expand_hosts("cn[08-10,3],gpu1 login"),
              ElementsAre("cn08", "cn09", "cn10", "cn3", "gpu1", "login"));
  EXPECT_THAT(expand_hosts("r[1-2]n[1-2]-ib"),
              ElementsAre("r1n1-ib", "r1n2-ib", "r2n1-ib", "r2n2-ib"));
  EXPECT_THAT(expand_hosts(""), ElementsAre());
}

TEST(HostList, FoldsWhatItExpands) {
  for (const char* list : {"cn[1-12]", "cn[01-03,07],gpu,gpu1", "a,b", "n[8-11,099-101]"}) {
    EXPECT_EQ(fold_hosts(expand_hosts(list)), list);
  }
  EXPECT_EQ(fold_hosts({"cn10", "cn2", "cn2", "cn1"}), "cn[1-2,10]");
}

TEST(HostList, NamesWhatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {{"cn[1-3", "'[' without ']'"},
                                                       {"cn1]", "']' without '['"},
                                                       {"cn[3-1]", "no range"},
                                                       {"cn[a]", "no range"},
                                                       {"cn[]", "empty brackets"},
                                                       {"a[1-2000]b[1-2000]", "too many"},
                                                       {"cn[1-999999999]", "the limit is 1000000"},
                                                       {"a[1-600000],b[1-600000]", "too many"},
                                                       {"a[0-18446744073709551615]", "no range"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(error_of([&] { expand_hosts(bad.first); }), HasSubstr(bad.second));
  }
}

TEST(HostList, CountsWithoutExpanding) {
  EXPECT_EQ(count_hosts("r[1-1000]n[001-999,0]"), kMostHosts);
  EXPECT_EQ(count_hosts(" a,,b[1-2] "), 3);
  const std::string stem(kLongestHostName - 1, 'x');
  EXPECT_EQ(count_hosts(stem + "[1-9]"), 9);
  EXPECT_THAT(error_of([&] { count_hosts(stem + "[1-10]"); }), HasSubstr("over 255 bytes"));
}

TEST(CpuList, RoundTrips) {
  EXPECT_THAT(parse_cpu_list("0-2,8\n"), ElementsAre(0, 1, 2, 8));
  EXPECT_EQ(format_cpu_list({0, 1, 2, 8, 10, 11}), "0-2,8,10-11");
  EXPECT_THAT(parse_cpu_list("0xff"), ElementsAre());
}

}  // namespace fabric_diag

// The files that an administrator keeps: the suspect list, the configuration, and who owns them.

#include <gmock/gmock.h>

#include <csignal>
#include <set>
#include <utility>

#include "prolog/policy.hpp"
#include "prolog/suspects.hpp"
#include "prolog/trust.hpp"
#include "prolog/watchdog.hpp"
#include "scratch.hpp"
#include "store/config_file.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::time_t kNewYear2031 = 1'924'992'000;

TEST(SuspectList, ReadsTheSameHoweverItWasSaved) {
  for (const char* text :
       {"cn[01-02]\ngpu7\n", "# cn03\rcn[01-02]\rgpu7", "cn01,cn02, gpu7",
        "cn01 cn02\tgpu7 # cn03\n", "\uFEFFcn[01-02]#x\r\n\r\n  # cn03\r\n\tgpu7 \r\n"}) {
    const SuspectList list = parse_suspects(text, "list");
    EXPECT_THAT(list.problems, IsEmpty()) << text;
    for (const char* node : {"cn01", "cn02", "gpu7"}) EXPECT_TRUE(list.suspects(node, 0)) << text;
    for (const char* node : {"cn03", "cn1", "cn0", "gpu"}) EXPECT_FALSE(list.suspects(node, 0));
  }
}

TEST(SuspectList, ABadLineIsNamedAndTheOthersCount) {
  const std::string text = "cn[1-\ncn5\ncn6 # expires=31/01/2031\ncn7;cn8\n";
  const SuspectList list = parse_suspects(text, "list");
  EXPECT_THAT(list.problems, ElementsAre(HasSubstr("list:1: "), HasSubstr("list:3: '31/01/2031'"),
                                         HasSubstr("list:4: ")));
  EXPECT_TRUE(list.suspects("cn5", 0));
  EXPECT_TRUE(list.suspects("cn6", kNewYear2031 * 2));
  EXPECT_EQ(without_suspects(text, {"cn5"}), "cn[1-\ncn6 # expires=31/01/2031\ncn7;cn8\n");
}

TEST(SuspectList, EditsKeepWhatIsAboutOtherNodes) {
  const std::string text =
      with_suspects("# rack 3\n\ncn[1-3] # cable", {{"cn2", "cn9"}, "slow", kNewYear2031});
  EXPECT_EQ(text, "# rack 3\n\ncn[1,3]  # cable\ncn[2,9]  # expires=2031-01-01T00:00:00Z slow\n");
  const SuspectList list = parse_suspects(text, "list");
  EXPECT_EQ(list.entries.at(1).reason, "slow");
  EXPECT_TRUE(list.suspects("cn9", kNewYear2031 - 1));
  EXPECT_FALSE(list.suspects("cn9", kNewYear2031));
  EXPECT_EQ(without_expired_suspects(text, kNewYear2031), "# rack 3\n\ncn[1,3]  # cable\n");
}

TEST(SuspectList, AReasonStaysText) {
  const SuspectList list =
      parse_suspects(with_suspects("", {{"cn1"}, "expires=2001-01-01\ncn2", {}}), "list");
  ASSERT_EQ(list.entries.size(), 1);
  EXPECT_EQ(list.entries[0].reason, "expires=2001-01-01 cn2");
  EXPECT_FALSE(list.entries[0].expires);
}

TEST(SuspectList, AnExpiryIsUnambiguousOrRefused) {
  EXPECT_EQ(parse_expiry("90m", 100), 5500);
  EXPECT_EQ(parse_expiry("1.5d", 0), 129'600);
  EXPECT_EQ(parse_expiry("2031-01-01", 0), kNewYear2031);
  EXPECT_EQ(parse_expiry("never", 0), std::nullopt);
  for (const char* bad : {"", "7", "-1d", "01/02/2031", "31-01-01", "2031-02-30", "1970-01-01"}) {
    EXPECT_THAT(error_of([&] { parse_expiry(bad, 100); }), HasSubstr("such as 2031-01-31")) << bad;
  }
}

TEST(Trust, OnlyRootMayControlAnyPartOfThePath) {
  if (::geteuid() != 0) GTEST_SKIP() << "it takes root to make root's files";
  const Scratch scratch;
  const Path sticky = scratch.path() / "sticky";
  const Path list = scratch.write("sticky/site/list", "cn1\n");
  const Path link = scratch.path() / "link";
  std::filesystem::create_symlink("sticky/site/../site/list", link);
  const std::pair<Path, mode_t> modes[] = {
      {sticky, 01777}, {list.parent_path(), 0755}, {list, 0644}};
  for (const auto& [path, mode] : modes) ::chmod(path.c_str(), mode);
  EXPECT_EQ(read_trusted(link), "cn1\n");
  EXPECT_EQ(read_trusted(sticky / "absent"), std::nullopt);

  for (const auto& [path, mode] : modes) {
    for (const mode_t loose : {0775, 0757}) {
      ::chmod(path.c_str(), loose);
      EXPECT_THAT(error_of([&] { read_trusted(link); }), HasSubstr(path.string() + " is writable"));
    }
    ::chmod(path.c_str(), mode);
  }
  for (const Path& path : {link, sticky, list.parent_path(), list}) {
    ASSERT_EQ(::lchown(path.c_str(), 4242, 0), 0);
    EXPECT_THAT(error_of([&] { read_trusted(link); }),
                HasSubstr(path.string() + " does not belong"));
    EXPECT_THAT(error_of([&] { write_trusted(link, ""); }), HasSubstr("does not belong"));
    ASSERT_EQ(::lchown(path.c_str(), 0, 0), 0);
  }
}

TEST(Watchdog, ReportsEachWayThatWorkCanEnd) {
  const Outcome outcome = run_watched(60, [](const Leash&) { return Outcome{2, "two\nlines"}; });
  EXPECT_EQ(outcome.code, 2);
  EXPECT_EQ(outcome.text, "two\nlines");
  const auto end_of = [](void (*work)(const Leash&)) {
    return error_of([&] {
      run_watched(60, [&](const Leash& leash) {
        work(leash);
        return Outcome{};
      });
    });
  };
  EXPECT_EQ(end_of([](const Leash&) { throw std::runtime_error("why"); }), "why");
  EXPECT_EQ(end_of([](const Leash&) { ::raise(SIGKILL); }), "its worker died");
  EXPECT_EQ(end_of([](const Leash& leash) {
              leash.allow(0.01);
              ::pause();
            }),
            "the watchdog ended it after 0.01 s");
}

TEST(Policy, TheFirstDefaultThatMatchesCounts) {
  const PolicyConfig policy = parse_config(R"(policy:
  max_budget_seconds: 20
  defaults:
    - {partitions: debug, mode: off}
    - {min_nodes: 4, max_nodes: 8, mode: probe}
    - {partitions: [mpi, gpu], quiet: no})",
                                           "site.yaml")
                                  .policy;
  EXPECT_EQ(default_option(policy, "debug", 4), "off");
  EXPECT_EQ(default_option({{{{}, 1, {}, Mode::Probe, true, true}}}, "any", 4),
            "probe,watch,quiet");
  EXPECT_EQ(default_option(policy, "mpi", 4), "probe,quiet");
  EXPECT_EQ(default_option(policy, "any", 8), "probe,quiet");
  EXPECT_EQ(default_option(policy, "gpu", 9), "env");
  EXPECT_EQ(default_option(policy, "any", 3), "off");
  EXPECT_EQ(policy.allowed_budget(30), 20);
  EXPECT_EQ(policy.allowed_budget(5), 5);
}

template <class T>
struct EntryOf {
  using Type = T;
};
template <class T>
struct EntryOf<std::vector<T>> {
  using Type = T;
};

template <class Section>
void collect_keys(std::set<std::string>& keys) {
  if constexpr (has_fields<Section>) {
    Section().for_each_field([&](std::string_view name, auto& field) {
      keys.emplace(name);
      collect_keys<typename EntryOf<std::decay_t<decltype(field)>>::Type>(keys);
    });
  }
}

template <class Section>
std::string plain_values(const Section& section) {
  std::string text;
  section.for_each_field([&](std::string_view name, const auto& field) {
    using Field = std::decay_t<decltype(field)>;
    if constexpr (has_fields<Field>) {
      text += plain_values(field);
    } else if constexpr (std::is_scalar_v<Field> || std::is_same_v<Field, std::string>) {
      text.append(name) += ": " + testing::PrintToString(field) + "\n";
    }
  });
  return text;
}

TEST(ExampleConfig, ChangesNothingUntilItsKeysAreSwitchedOnAndThenHasThemAll) {
  const std::string example = read_file(Path(SOURCE_DIR) / "etc/config.yaml");
  const Config as_shipped = parse_config(example, "config.yaml");
  EXPECT_THAT(as_shipped.policy.defaults, IsEmpty());
  EXPECT_EQ(as_shipped.prolog.suspects_file, "");

  std::string switched_on;
  std::string stated_defaults;
  bool is_example = false;
  for (const std::string_view line : split_lines(example)) {
    if (starts_with(trim(line), "## Example.")) is_example = true;
    if (line.empty() || starts_with(trim(line), "##")) continue;
    switched_on.append(line.substr(1)) += '\n';
    if (!std::exchange(is_example, false)) stated_defaults.append(line.substr(1)) += '\n';
  }
  EXPECT_EQ(parse_config(switched_on, "config.yaml").policy.defaults.size(), 2);
  EXPECT_THAT(stated_defaults, HasSubstr("watchdog_seconds"));
  EXPECT_EQ(plain_values(parse_config(stated_defaults, "config.yaml")), plain_values(as_shipped));

  std::set<std::string> keys;
  collect_keys<Config>(keys);
  const std::vector<std::string> words = split(switched_on, " \n[{");
  for (const std::string& key : keys) {
    EXPECT_TRUE(is_one_of(key + ":", words)) << key << " is not in docs/configuration.md";
  }
}

}  // namespace
}  // namespace fabric_diag

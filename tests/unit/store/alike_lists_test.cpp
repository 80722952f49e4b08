#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "report/synthetic_reports.hpp"
#include "scratch.hpp"
#include "store/codec.hpp"

namespace fabric_diag {
namespace {

using Snapshots = std::vector<NodeSnapshot>;

// Changes, adds and removes things anywhere in a model struct.
struct Mutator {
  std::mt19937 random;

  bool strikes() { return random() % 25 == 0; }
  template <class T>
  void operator()(T& value) {
    if constexpr (has_fields<T>) {
      value.for_each_field([this](std::string_view, auto& field) { (*this)(field); });
    } else if (strikes()) {
      value = static_cast<T>(random() % 2);
    }
  }
  void operator()(std::string& text) {
    if (strikes()) text = std::string(random() % 3, 'x');
  }
  template <class T>
  void operator()(std::optional<T>& value) {
    if constexpr (has_fields<T>) {
      if (strikes()) value = value ? std::nullopt : std::optional(T());
      if (value) (*this)(*value);
    } else if (strikes()) {
      value = value ? std::nullopt : std::optional(T{7});
    }
  }
  template <class T>
  void operator()(std::vector<T>& values) {
    if (strikes()) values.resize(random() % 4);
    for (T& value : values) (*this)(value);
  }
  template <class T>
  void operator()(std::map<std::string, T>& values) {
    if (strikes() && !values.empty())
      values.erase(std::next(values.begin(), random() % values.size()));
    if (strikes()) values[std::array{"0", "like", "P", "~"}[random() % 4]];
    for (auto& entry : values) (*this)(entry.second);
  }
  template <class T>
  void operator()(SharedMap<T>& values) {
    auto map = values.as_map();
    (*this)(map);
    values = map;
  }
};

TEST(AlikeLists, GiveBackEveryNodeExactly) {
  Mutator mutate{std::mt19937(1)};
  ProbeRun run;
  CounterSample counters{1, {{"ib0", {1, 2}}}, {}, {{"ib0", {{"rx_crc_errors", 3}}}}};
  for (std::size_t i = 0; i < 300; ++i) {
    mutate(run.nodes.emplace_back(synthetic::node(i * 7 % 300, 16)));
    mutate(run.traffic.emplace_back(NodeTraffic{"a", {}, counters, counters, counters}));
  }
  const auto back = decode<ProbeRun>(encode(run), "test");
  ASSERT_EQ(back.nodes.size(), run.nodes.size());
  for (std::size_t i = 0; i < run.nodes.size(); ++i) {
    // One at a time, they are stored whole.
    ASSERT_EQ(encode(back.nodes[i]), encode(run.nodes[i]));
    ProbeRun one;
    ProbeRun other;
    one.traffic = {back.traffic.at(i)};
    other.traffic = {run.traffic[i]};
    ASSERT_EQ(encode(one), encode(other));
  }
}

TEST(AlikeLists, StoreEachKindOnceHoweverTheKindsAlternate) {
  Snapshots nodes;
  for (std::size_t i = 0; i < 50; ++i) {
    NodeSnapshot& node = nodes.emplace_back(synthetic::node(i, 16));
    if (i % 2 == 1) node.kind = node.system.cpu_model = "other-cpu";
  }
  const std::string text = encode(nodes);
  for (const char* once :
       {"AMD EPYC", "\"cpu_model\":\"other-cpu", "rc,sm", "openmpi/4.1.4", "\"rank\":3"}) {
    EXPECT_THAT(text, testing::HasSubstr(once));
    EXPECT_EQ(text.find(once), text.rfind(once)) << once;
  }
  const auto back = decode<Snapshots>(text, "test");
  EXPECT_EQ(&back.front().environment.at("UCX_TLS"), &back.back().environment.at("UCX_TLS"));
}

TEST(AlikeLists, RefuseADifferenceFromNothing) {
  for (const char* data :
       {R"([{"like":0}])", R"([{},{"like":-1}])", R"([{},{"like":0,"tasks":{"3":{}}}])"}) {
    const std::string text = fmt::format(R"({{"format":1,"data":{}}})", data);
    EXPECT_THAT(error_of([&] { decode<Snapshots>(text, "nodes.json"); }),
                testing::StartsWith("cannot read nodes.json"));
  }
}

TEST(SharedMap, AChangeReachesNoOtherCopy) {
  const SharedMap<std::string> first{{"b", "2"}, {"a", "1"}};
  SharedMap<std::string> second{{"a", "1"}, {"b", "3"}};
  second.share_with(first);
  EXPECT_EQ(&second.at("a"), &first.at("a"));
  second["a"] = "4";
  EXPECT_EQ(first.as_map(), (Variables{{"a", "1"}, {"b", "2"}}));
  EXPECT_EQ(second.as_map(), (Variables{{"a", "4"}, {"b", "3"}}));
}

TEST(Codec, AStepsFileDoesNotGrowWithItsNodesAndKeepsTheirOrder) {
  StepInfo step;
  for (int i = 1; i <= 1000; ++i) step.job.nodes.push_back(fmt::format("cn{}", i));
  step.nodes = step.job.nodes;
  EXPECT_LT(encode(step).size(), encode(StepInfo()).size() + 50);
  std::swap(step.nodes[0], step.nodes[5]);
  const auto back = decode<StepInfo>(encode(step), "test");
  EXPECT_EQ(back.nodes, step.nodes);
  EXPECT_EQ(back.job.nodes, step.job.nodes);
}

TEST(CounterChange, HoldsOnlyWhatDiffers) {
  const CounterSample idle{
      1, {{"eth0", {5, 6}}, {"gone0", {}}}, {}, {{"eth0", {{"rx_crc_errors", 3}}}}};
  CounterSample now = idle;
  now.interfaces = {{"eth0", {5, 900}}, {"new0", {1, 1}}};
  const std::string change = encode_change(now, idle);
  EXPECT_EQ(encode(decode_change(change, idle)), encode(now));
  EXPECT_EQ(change.find("crc"), std::string::npos);
}

}  // namespace
}  // namespace fabric_diag

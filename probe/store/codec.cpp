#include "store/codec.hpp"

#include <fmt/core.h>

#include "model/aliases.hpp"
#include "model/evidence.hpp"
#include "model/fabric_map.hpp"
#include "model/index_entry.hpp"
#include "model/site_record.hpp"
#include "store/alike_lists.hpp"
#include "store/nesting.hpp"
#include "store/probe_stamp.hpp"
#include "store/saved_timings.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {

namespace {

// Every node reads step.json, so it must not grow with their number. A folded list is sorted, so
// nodes in another order stay as they are.
void fold_if_long(Json& names) {
  constexpr std::size_t kMostUnfolded = 16;
  if (names.size() <= kMostUnfolded) return;
  const auto hosts = names.get<std::vector<std::string>>();
  const std::string folded = fold_hosts(hosts);
  if (expand_hosts(folded) == hosts) names = folded;
}

void unfold(Json& names) {
  if (names.is_string()) names = expand_hosts(names.get<std::string>());
}

template <class Model>
void append_stored(std::string& text, const Model& model) {
  text += json_text(ModelJson::write(model));
}

void append_stored(std::string& text, const StepInfo& step) {
  Json data = ModelJson::write(step);
  fold_if_long(data["nodes"]);
  fold_if_long(data["job"]["nodes"]);
  text += json_text(data);
}

// A long list is written one at a time: a tree of it all would be larger than the model.
void append_element(std::string& text, const Json& element) {
  if (text.back() != '[') text += ',';
  text += json_text(element);
}

void append_stored(std::string& text, const std::vector<NodeSnapshot>& nodes) {
  text += '[';
  for_each_stored(nodes, [&](const Json& node) { append_element(text, node); });
  text += ']';
}

void append_stored(std::string& text, const AliasTable& table) {
  text += "{\"aliases\":[";
  for (const Alias& alias : table.aliases) append_element(text, ModelJson::write(alias));
  text += "]}";
}

template <class Model>
void take_stored(Json& data, Model& model) {
  ModelJson::read(data, model);
}

void take_stored(Json& data, StepInfo& step) {
  if (!data.is_object()) throw std::runtime_error("an object was expected");
  unfold(data["nodes"]);
  if (data.contains("job")) unfold(data["job"]["nodes"]);
  ModelJson::read(data, step);
}

// Frees the tree as it goes, so that the snapshots take its place in memory.
void take_stored(Json& data, std::vector<NodeSnapshot>& nodes) {
  for (Json& node : data) add_stored(std::exchange(node, {}), nodes);
  data.clear();
}

void take_stored(Json& data, ProbeRun& run) {
  std::vector<NodeSnapshot> nodes;
  if (data.contains("nodes")) take_stored(data["nodes"], nodes);
  ModelJson::read(data, run);
  run.nodes = std::move(nodes);
  check_pair_ends(run);
}

}  // namespace

void add_member(Json& object, std::string_view name, Json value) {
  auto& members = object.get_ref<Json::object_t&>();
  if (members.size() == members.capacity()) {
    Json::object_t larger;
    larger.reserve(2 * members.size() + 1);
    for (auto& [key, member] : members) larger.emplace_back(key, std::move(member));
    members.swap(larger);
  }
  members.emplace_back(name, std::move(value));
}

// A million pairs as JSON objects would take a gigabyte to parse, so each is one short string.
Json ModelJson::write(const PairTiming& value) {
  return fmt::format("{} {} {} {} {} {} {}{}", value.src, value.dst, value.latency_us,
                     value.bandwidth_MBps, name_of(value.status), value.retests,
                     value.worst_retest_MBps,
                     value.sharers > 0 ? fmt::format(" {}", value.sharers) : "");
}

void ModelJson::read(const Json& json, PairTiming& value) {
  const std::vector<std::string> words = split(json.get<std::string>(), " ");
  constexpr std::size_t kFewestPairWords = 7;  // `sharers` is left out if it is 0
  std::size_t next = 0;
  value.for_each_field([&](std::string_view, auto& field) {
    using Field = std::decay_t<decltype(field)>;
    if (next >= kFewestPairWords && next == words.size()) return;
    if constexpr (std::is_enum_v<Field>) {
      field = enum_named<Field>(words.at(next++)).value();
    } else {
      field = saved_number<Field>(parse_number(words.at(next++)).value());
    }
  });
}

template <class Model>
std::string encode(const Model& model) {
  std::string text = fmt::format("{{\"format\":{},\"data\":", kEvidenceFormat);
  append_stored(text, model);
  text += '}';
  return text;
}

template <class Model>
Model decode(std::string_view text, const std::string& origin) {
  try {
    check_json_limits(text);
    Json document = Json::parse(text);
    if (document.at("format").get<double>() <= kEvidenceFormat) {
      Model model{};
      take_stored(document.at("data"), model);
      return model;
    }
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", origin, error.what()));
  }
  throw NewerFormat(fmt::format("cannot read {}: a newer fabric-diag wrote it", origin));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FD_STORED(Model)                     \
  template std::string encode(const Model&); \
  template Model decode<Model>(std::string_view, const std::string&);
// NOLINTEND(bugprone-macro-parentheses)

FD_STORED(AliasTable)
FD_STORED(CounterSample)
FD_STORED(Departure)
FD_STORED(FabricMap)
FD_STORED(Inspection)
FD_STORED(NodeSample)
FD_STORED(NodeSnapshot)
FD_STORED(NodeWatch)
FD_STORED(ProbeRun)
FD_STORED(ProbeStamp)
FD_STORED(RankRecord)
FD_STORED(SampleSeries)
FD_STORED(SiteRecord)
FD_STORED(SoftwareProfile)
FD_STORED(StepInfo)
FD_STORED(Timeline)
FD_STORED(Topology)
FD_STORED(WatchContact)
FD_STORED(std::string)
FD_STORED(std::vector<IndexEntry>)
FD_STORED(std::vector<NodeSnapshot>)
FD_STORED(std::vector<Reach>)

}  // namespace fabric_diag

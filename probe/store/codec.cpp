#include "store/codec.hpp"

#include <fmt/core.h>

#include "model/aliases.hpp"
#include "model/evidence.hpp"
#include "model/index_entry.hpp"
#include "store/model_json.hpp"
#include "store/nesting.hpp"
#include "store/saved_timings.hpp"
#include "support/text.hpp"

namespace fabric_diag {

// A million pairs as JSON objects would take a gigabyte to parse, so each is one short string.
template <>
Json ModelJson::write(const PairTiming& value) {
  return fmt::format("{} {} {} {} {} {} {}", value.src, value.dst, value.latency_us,
                     value.bandwidth_MBps, name_of(value.status), value.retests,
                     value.worst_retest_MBps);
}

template <>
void ModelJson::read(const Json& json, PairTiming& value) {
  const std::vector<std::string> words = split(json.get<std::string>(), " ");
  std::size_t next = 0;
  value.for_each_field([&](std::string_view, auto& field) {
    using Field = std::decay_t<decltype(field)>;
    if constexpr (std::is_enum_v<Field>) {
      field = enum_named<Field>(words.at(next++)).value();
    } else {
      field = saved_number<Field>(parse_number(words.at(next++)).value());
    }
  });
}

template <class Model>
std::string encode(const Model& model) {
  Json document = Json::object();
  document["format"] = kEvidenceFormat;
  document["data"] = ModelJson::write(model);
  return json_text(document);
}

template <class Model>
Model decode(std::string_view text, const std::string& origin) {
  try {
    check_json_limits(text);
    const Json document = Json::parse(text);
    if (document.at("format") > kEvidenceFormat) {
      throw std::runtime_error("a newer fabric-diag wrote it");
    }
    Model model{};
    ModelJson::read(document.at("data"), model);
    if constexpr (std::is_same_v<Model, ProbeRun>) check_pair_ends(model);
    return model;
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", origin, error.what()));
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FD_STORED(Model)                     \
  template std::string encode(const Model&); \
  template Model decode<Model>(std::string_view, const std::string&);
// NOLINTEND(bugprone-macro-parentheses)

FD_STORED(AliasTable)
FD_STORED(CounterSample)
FD_STORED(Inspection)
FD_STORED(NodeSnapshot)
FD_STORED(NodeWatch)
FD_STORED(ProbeRun)
FD_STORED(SoftwareProfile)
FD_STORED(StepInfo)
FD_STORED(Topology)
FD_STORED(std::vector<IndexEntry>)
FD_STORED(std::vector<NodeSnapshot>)

}  // namespace fabric_diag

#include "stack/library_words.hpp"

#include <algorithm>

#include "stack/library.hpp"
#include "stack/ucx.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// The text between two marks of a log line is one word. With no `after`, it runs to the line's end.
struct WordPattern {
  std::string_view before;
  std::string_view after;
  Layer layer;
  std::string_view name;
  std::string_view basis;
  std::string_view only_beside = {};  // if given, the same log must have this too
};

constexpr WordPattern kWordPatterns[] = {
    {"] selected ", " best priority", Layer::Mpi, kPmlWord, "Open MPI's pml_base_verbose log"},
    {"bml: Using ", " btl for send", Layer::Transport, kBtlWord, "Open MPI's btl_base_verbose log"},
    {"mtl) Selected component [", "]", Layer::Transport, kMtlWord,
     "Open MPI's mtl_base_verbose log"},
    {"mtl:ofi:prov: ", "", Layer::Transport, kProviderWord, "Open MPI's ofi log"},
    // Before Open MPI 5, this line names the domain.
    {"mtl:ofi:provider: ", "", Layer::Transport, kProviderWord, "Open MPI's ofi log",
     "mtl:ofi:provider:domain: "},
    {"libfabric provider: ", "", Layer::Transport, kProviderWord, "the MPI's start-up log"},
    {"MPI startup(): ", " data transfer mode", Layer::Mpi, kFabricWord, "I_MPI_DEBUG"},
    {"MPI startup(): DAPL provider ", "", Layer::Transport, "DAPL provider", "I_MPI_DEBUG"},
    {"==== ", " netmod Capability", Layer::Mpi, "netmod", "MPICH's debug summary"},
    {"NCCL INFO Using network ", "", Layer::Transport, kNcclNetworkWord, "NCCL_DEBUG"},
};

std::string_view between_marks(std::string_view line, std::string_view before,
                               std::string_view after) {
  const std::size_t start = line.find(before);
  if (start == std::string_view::npos) return {};
  line.remove_prefix(start + before.size());
  if (after.empty()) return trim(line);
  const std::size_t end = line.find(after);
  return end == std::string_view::npos ? std::string_view() : trim(line.substr(0, end));
}

bool stays_within_node(const LibraryWord& word) {
  if (word.name == kBtlWord) return is_one_of(word.value, {"self", "vader", "sm", "smcuda"});
  return word.name == kUcxWord &&
         is_ucx_local_transport(word.value.substr(0, word.value.find('/')));
}

// UCX 1.13 prints "ep_cfg[1]: tag(tcp/fab0)", and 1.18 "inter-node cfg#1 tag(rc_verbs/rxe0:1)".
std::vector<LibraryWord> ucx_lanes(std::string_view line, bool between_nodes) {
  if (!contains(line, "ep_cfg[") && !contains(line, " cfg#")) return {};
  std::vector<LibraryWord> lanes;
  for (const std::string& lane : split(between_marks(line, "tag(", ")"), " ")) {
    lanes.push_back({Layer::Transport, std::string(kUcxWord), lane, "UCX's info log"});
  }
  // An endpoint to the rank itself or to a neighbour also lists network lanes that it never uses.
  const auto by_memory = [](const LibraryWord& lane) { return contains(lane.value, "/memory"); };
  if (between_nodes && std::any_of(lanes.begin(), lanes.end(), by_memory)) return {};
  return lanes;
}

std::vector<LibraryWord> words_in_line(std::string_view line, std::string_view log,
                                       bool between_nodes) {
  std::vector<LibraryWord> words = ucx_lanes(line, between_nodes);
  for (const WordPattern& pattern : kWordPatterns) {
    const std::string_view value = between_marks(line, pattern.before, pattern.after);
    if (value.empty() || !contains(log, pattern.only_beside)) continue;
    words.push_back(
        {pattern.layer, std::string(pattern.name), std::string(value), std::string(pattern.basis)});
  }
  return words;
}

}  // namespace

bool is_logging_variable(const std::string& name) {
  static const Variables all = [] {
    Variables variables;
    for (const MpiFamily family : {MpiFamily::OpenMpi, MpiFamily::Mpich, MpiFamily::IntelMpi}) {
      variables.merge(traits_of(family).logging_variables(true));
    }
    return variables;
  }();
  return all.count(name) != 0;
}

std::vector<LibraryWord> read_library_words(const std::vector<RankRecord>& ranks,
                                            bool between_nodes) {
  constexpr std::size_t kMostWords = 32;
  std::vector<LibraryWord> words;
  const auto add = [&](LibraryWord& word) {
    if (words.size() == kMostWords || (between_nodes && stays_within_node(word))) return;
    if (!is_one_of(word.value, words_named(words, word.name))) words.push_back(std::move(word));
  };
  for (const RankRecord& rank : ranks) {
    for (const std::string_view line : split_lines(rank.output)) {
      for (LibraryWord& word : words_in_line(line, rank.output, between_nodes)) add(word);
    }
  }
  std::stable_sort(words.begin(), words.end(),
                   [](const LibraryWord& a, const LibraryWord& b) { return a.layer < b.layer; });
  return words;
}

std::vector<std::string> words_named(const std::vector<LibraryWord>& words, std::string_view name) {
  std::vector<std::string> values;
  for (const LibraryWord& word : words) {
    if (word.name == name) values.push_back(word.value);
  }
  return values;
}

}  // namespace fabric_diag

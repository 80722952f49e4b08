// Puts what the probe's ranks reported into words.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/groups.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string progress_phrase(const RankRecord& rank) {
  const std::string_view phase = name_of(rank.phase);
  switch (rank.end) {
    case RankEnd::Silent:
      if (rank.phase == Phase::Done) break;
      return fmt::format("stopped in {}{}{}", phase, framed(", inside ", rank.stuck_in),
                         rank.waiting_for_peers.value_or(false) ? ", waiting for its peers" : "");
    case RankEnd::Exited:
      return fmt::format("exited with status {} in {}", rank.code, phase);
    case RankEnd::Signalled:
      return fmt::format("killed by signal {} in {}", rank.code, phase);
    case RankEnd::Finished:
      break;
  }
  return "finished";
}

// The cause of a failure is in the last lines.
std::string last_lines(std::string_view text) {
  constexpr std::size_t kMostBytes = 8 << 10;
  if (text.size() <= kMostBytes) return std::string(text);
  text.remove_prefix(text.size() - kMostBytes);
  return fmt::format("...\n{}", text.substr(text.find('\n') + 1));
}

}  // namespace

Properties compare_ranks(const ProbeRun& probe) {
  std::map<std::string, std::vector<const RankRecord*>> ranks_on;
  for (const RankRecord& rank : probe.ranks) ranks_on[rank.host].push_back(&rank);
  PropertyGrouper grouper;
  for (auto& [host, ranks] : ranks_on) {
    // The rank that got least far speaks for its node.
    std::stable_sort(ranks.begin(), ranks.end(),
                     [](const auto* a, const auto* b) { return a->phase < b->phase; });
    grouper.start_node(host);
    for (const RankRecord* rank : ranks) {
      grouper.set("ranks", progress_phrase(*rank));
      if (const auto& greeting = rank->greeting) {
        if (probe.outcome == ProbeOutcome::WrongWorld) {
          grouper.set("world size", std::to_string(greeting->world_size));
        }
        grouper.set_if_known("library loaded", greeting->library_path);
      }
    }
  }
  return grouper.finish();
}

std::vector<RankMessage> sample_messages(const ProbeRun& probe) {
  std::vector<RankMessage> messages;
  std::map<std::string, std::map<std::string_view, std::size_t>> places_by_progress;
  for (const RankRecord& rank : probe.ranks) {
    const std::string_view text = trim(rank.output);
    if (text.empty()) continue;
    auto& places = places_by_progress[progress_phrase(rank)];
    const std::size_t most = rank.end == RankEnd::Finished ? 1 : 3;
    if (places.size() < most && places.emplace(text, messages.size()).second) {
      messages.push_back({{}, last_lines(text)});
    }
    const auto place = places.find(text);
    if (place == places.end()) continue;
    std::vector<std::string>& nodes = messages[place->second].nodes;
    if (nodes.empty() || nodes.back() != rank.host) nodes.push_back(rank.host);
  }
  return messages;
}

}  // namespace fabric_diag

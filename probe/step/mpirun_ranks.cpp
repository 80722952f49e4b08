#include "step/mpirun_ranks.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::uint64_t rank_count(std::string_view text) {
  constexpr std::uint64_t kMostRanks = 1 << 24;
  return std::min(parse_unsigned(text).value_or(0), kMostRanks);
}

struct SlotRun {
  std::uint64_t slots;  // on each
  std::uint64_t nodes;
};

// From Slurm's "4(x2),3".
std::vector<SlotRun> slot_runs(const Variables& environment) {
  std::vector<SlotRun> runs;
  for (const std::string& item : split(value_of(environment, "SLURM_TASKS_PER_NODE"), ",")) {
    const auto numbers = split(item, "(x)");
    if (!numbers.empty())
      runs.push_back({rank_count(numbers[0]), numbers.size() > 1 ? rank_count(numbers[1]) : 1});
  }
  return runs;
}

}  // namespace

int fewest_slots_on_a_node(const Variables& environment) {
  std::optional<std::uint64_t> fewest;
  for (const SlotRun& run : slot_runs(environment))
    fewest = std::min(fewest.value_or(run.slots), run.slots);
  return static_cast<int>(fewest.value_or(0));
}

int ranks_started_by(const MpirunLine& line, const Variables& environment, std::size_t nodes) {
  std::uint64_t in_all = 0;
  std::uint64_t per_node = 0;
  bool takes_every_slot = true;
  for (const LauncherOption& option : line.options) {
    const auto words = split(join(option.words, " "), "-=: ");
    if (!option.places || words.empty()) continue;
    if (is_one_of(words[0], {"n", "np", "c"})) in_all += rank_count(words.back());
    if (is_one_of(words[0], {"N", "ppn", "perhost", "npernode"}))
      per_node = rank_count(words.back());
    const auto ppr = std::find(words.begin(), words.end(), "ppr");
    if (words.end() - ppr > 2 && ppr[2] == "node") per_node = rank_count(ppr[1]);
    takes_every_slot = takes_every_slot && starts_with(words[0], "bind");
  }
  if (in_all == 0) in_all = per_node * nodes;
  if (in_all == 0 && takes_every_slot) {
    for (const SlotRun& run : slot_runs(environment)) in_all += run.slots * run.nodes;
  }
  return static_cast<int>(rank_count(std::to_string(in_all)));
}

}  // namespace fabric_diag

#include "report/inspection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/wording.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// By powers of ten, so that like nodes read alike.
std::string moved_counters_phrase(const NodeWatch& watch) {
  constexpr std::uint64_t kLeastShownBytes = 10'000;
  std::vector<std::string> lines;
  for (const auto kind : {&CounterSample::rdma_ports, &CounterSample::interfaces}) {
    for (const auto& [name, last] : watch.after.*kind) {
      const auto first = (watch.before.*kind).find(name);
      if (first == (watch.before.*kind).end()) continue;
      const std::uint64_t start = first->second.sent + first->second.received;
      const std::uint64_t bytes = std::max(last.sent + last.received, start) - start;
      if (bytes < kLeastShownBytes) continue;
      std::uint64_t floor = kLeastShownBytes;
      while (floor <= bytes / 10) floor *= 10;
      lines.push_back(fmt::format("{} (over {} bytes)", name, readable_count(floor)));
    }
  }
  return lines.empty() ? "none" : join(lines, ", ");
}

std::string cpu_use_phrase(const Inspection& inspection) {
  std::vector<double> percents;
  for (const NodeWatch& node : inspection.nodes) {
    for (const WatchedRank& rank : node.ranks) {
      percents.push_back(100 * rank.usage.cpu_seconds / inspection.window_seconds);
    }
  }
  if (percents.empty()) return "";
  std::sort(percents.begin(), percents.end());
  return fmt::format("median {:.0f}% of a CPU, from {:.0f}% to {:.0f}%",
                     percents[percents.size() / 2], percents.front(), percents.back());
}

Properties compare_watches(const Inspection& inspection) {
  PropertyGrouper grouper;
  for (const NodeWatch& node : inspection.nodes) {
    grouper.start_node(node.host);
    grouper.set("counters that moved", moved_counters_phrase(node));
    grouper.set_if_known("connections not seen", node.sockets_problem);
    std::vector<std::string> paths;
    paths.reserve(node.libraries.size());
    for (const LoadedLibrary& library : node.libraries) paths.push_back(library.path);
    grouper.set("libraries loaded", paths.empty() ? "none of MPI's" : join(paths, "\n"));
  }
  return grouper.finish();
}

}  // namespace

std::string activity_phrase(const Report& report) {
  const auto& inspection = report.evidence.inspection;
  const auto& activity = report.diagnosis.activity;
  if (!inspection || !activity) return "";
  if (activity->groups.empty()) return "no rank seen";
  return fmt::format("{} watched for {:g} s: {}",
                     counted(static_cast<std::uint64_t>(report.evidence.step.tasks), "rank"),
                     inspection->window_seconds, name_of(activity->kind));
}

std::string groups_phrase(const Activity& activity) {
  std::vector<std::string> texts;
  texts.reserve(activity.groups.size());
  for (const RankGroup& group : activity.groups) texts.push_back(group.text);
  return join(texts, "; ");
}

std::vector<std::string> call_path_lines(const Inspection& inspection, std::size_t most) {
  std::map<std::string, std::set<int>> ranks_by_path;
  for (const NodeWatch& node : inspection.nodes) {
    for (const WatchedRank& rank : node.ranks) {
      const RankStack& stack = rank.stack;
      if (stack.call_path.empty()) continue;
      const bool names_function = !contains(stack.call, " ");
      ranks_by_path[stack.call_path + (names_function ? " > " + stack.call : "")].insert(rank.rank);
    }
  }
  std::multimap<std::size_t, std::string> by_count;
  for (const auto& [path, ranks] : ranks_by_path) {
    by_count.emplace(ranks.size(), fmt::format("{} (rank{} {})", path, ranks.size() > 1 ? "s" : "",
                                               format_cpu_list(ranks)));
  }
  std::vector<std::string> lines;
  for (const auto& entry : by_count) {
    if (lines.size() < most) lines.push_back(entry.second);
  }
  return lines;
}

Properties inspection_facts(const Report& report) {
  constexpr std::size_t kMostCallPaths = 50;
  const auto& inspection = report.evidence.inspection;
  const auto& activity = report.diagnosis.activity;
  if (!inspection || !activity) return {};
  Properties facts;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) facts.push_back({name, {{value, {}}}});
  };
  add("step", inspection->step);
  add("activity", fmt::format("{}: {}", name_of(activity->kind), activity->reason));
  add("ranks", groups_phrase(*activity));
  add("call paths", join(call_path_lines(*inspection, kMostCallPaths), "\n"));
  add("CPU use of a rank", cpu_use_phrase(*inspection));
  for (Property& property : compare_watches(*inspection)) facts.push_back(std::move(property));
  return facts;
}

}  // namespace fabric_diag

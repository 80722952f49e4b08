#include "diagnose/running/activity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "diagnose/running/movement.hpp"
#include "diagnose/wording.hpp"
#include "stack/messages.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kBusyCpuShare = 0.1;
constexpr double kBusyIoBytesPerSecond = 32 << 10;
// The kernel lets a thread that does not yield run for several times as long.
constexpr double kShortTurnSeconds = 300e-6;
constexpr double kLeastTurns = 5;
constexpr int kLeastSamples = 8;
constexpr double kPollingKernelShare = 0.3;
constexpr double kLeastSplitCpuSeconds = 0.04;  // the split into user and kernel time is by ticks
constexpr double kLeastYieldingKernelShare = 0.15;
constexpr double kSureSplitCpuSeconds = 0.2;
constexpr double kMostPollingFaultsPerSecond = 100;
constexpr double kMostPagingFaultsPerSecond = 20'000;
constexpr double kCopiedBytesPerSecond = 100e6;  // the least, of the time in the kernel
// Open MPI naps for 0.1 ms at a time while it waits for the launcher.
constexpr double kLeastLibraryNapsPerSecond = 3000;
constexpr int kMostAlikeRanks = 4096;
// Below this, for each node, the messages of a job that computes are beside the point.
constexpr double kCommunicatingBytesPerSecond = 64 << 10;

bool takes_short_turns(double cpu_seconds, std::uint64_t turns) {
  const auto count = static_cast<double>(turns);
  return count >= kLeastTurns && cpu_seconds / count < kShortTurnSeconds;
}

bool is_well_sampled(const WatchedRank& rank) { return rank.samples.all >= kLeastSamples; }

// A program that tests a request in a loop of its own spends a little time in that loop.
bool spins_in_mpi(const CodeSamples& samples) {
  return samples.all >= kLeastSamples && 3 * samples.in_mpi >= samples.all &&
         samples.in_own_code * 20 < samples.in_mpi;
}

std::string doing_of(const SeenRank& seen) {
  const WatchedRank& rank = *seen.rank;
  if (!rank.stack.call.empty()) return "in " + rank.stack.call;
  if (rank.state == RankState::Uninterruptible) return "blocked in the kernel";
  constexpr auto kWords =
      name_list("busy", "polling", "asleep", "stopped", "held by a debugger", "ended");
  return std::string(kWords.at(static_cast<std::size_t>(seen.conduct)));
}

std::vector<RankGroup> group_ranks(const SeenRanks& ranks) {
  std::map<std::string, SeenRanks> by_doing;
  for (const SeenRank& seen : ranks) by_doing[doing_of(seen)].push_back(seen);
  std::vector<RankGroup> groups;
  for (const auto& [doing, members] : by_doing) {
    RankGroup group{doing, {}, hosts_of(members), ""};
    for (const SeenRank& seen : members) group.ranks.push_back(seen.rank->rank);
    group.ranks.erase(std::unique(group.ranks.begin(), group.ranks.end()), group.ranks.end());
    const bool most = members.size() > 1 && 2 * members.size() > ranks.size();
    group.text = (most ? counted(members.size(), "rank") : ranks_text(members)) + " " + doing;
    groups.push_back(std::move(group));
  }
  std::stable_sort(groups.begin(), groups.end(), [](const RankGroup& a, const RankGroup& b) {
    return a.ranks.size() > b.ranks.size();
  });
  return groups;
}

template <class Predicate>
bool any_seen(const SeenRanks& ranks, Predicate holds) {
  return std::any_of(ranks.begin(), ranks.end(), holds);
}

Activity while_some_work(const SeenRanks& ranks, const SeenRanks& working, bool has_traffic) {
  if (has_traffic) return {ActivityKind::Computing, "the ranks are busy, and send little", {}};
  const auto is_unclear = [](const SeenRank& seen) {
    return may_spin_unseen(*seen.rank, seen.node->ranks.size());
  };
  if (std::all_of(working.begin(), working.end(), is_unclear)) {
    return {ActivityKind::Unclear,
            "no message passed between nodes, and here a rank that spins in MPI looks as busy as "
            "one that computes; --stacks tells them apart",
            {}};
  }
  if (working.size() == ranks.size()) {
    return {ActivityKind::Computing, "every rank is busy, and none shows signs of waiting", {}};
  }
  return {ActivityKind::Computing,
          fmt::format("the others wait for {}; if later looks show the same, start there",
                      ranks_text(working)),
          {}};
}

// Why ranks that only sleep and poll may be making progress all the same; "" if they cannot.
std::string hidden_progress(const Inspection& inspection, const SeenRanks& ranks) {
  const auto may_wait_for_gpu = [&](const SeenRank& seen) {
    const bool has_long_been_in_mpi =
        inspection.still_seconds > 0 && spins_in_mpi(seen.rank->samples);
    return seen.rank->holds_gpu && !seen.rank->stack.in_mpi && !has_long_been_in_mpi;
  };
  if (any_seen(ranks, may_wait_for_gpu)) return "the ranks may be waiting for their GPUs";
  if (!std::all_of(inspection.nodes.begin(), inspection.nodes.end(), traffic_is_visible)) {
    return "their messages would not show in any counter";
  }
  const std::size_t polling = ranks_that_are(Conduct::Polling, ranks).size();
  if (inspection.nodes.size() == 1 && !inspection.nodes.front().shared_memory_changed.has_value() &&
      polling > 1 && stragglers_among(ranks).empty()) {
    return "messages through shared memory cannot be seen";
  }
  return inspection.one_component ? "they may be waiting for another component of the job" : "";
}

bool waits_for_something(const SeenRank& seen, double window_seconds) {
  const WatchedRank& rank = *seen.rank;
  if (seen.conduct != Conduct::Asleep || rank.state == RankState::Uninterruptible) return true;
  if (static_cast<double>(rank.usage.sleeps) >= kLeastLibraryNapsPerSecond * window_seconds)
    return true;
  const std::string& place = rank.wait.call.empty() ? rank.kernel_wait : rank.wait.call;
  return !place.empty() && !contains(place, "nanosleep") && !contains(place, "select") &&
         !starts_with(place, "wait4");
}

// After minutes without progress, a sleep says more than in one short look. Empty if it does not.
std::optional<Activity> after_standstill(const Inspection& inspection, const SeenRanks& ranks) {
  if (inspection.still_seconds == 0) return std::nullopt;
  if (!any_seen(ranks,
                [&](auto& seen) { return waits_for_something(seen, inspection.window_seconds); })) {
    return Activity{ActivityKind::Idle, "every task sleeps by its own choice", {}};
  }
  const auto is_blocked = [](const SeenRank& seen) {
    return !seen.rank->wait.peer.empty() || seen.rank->state == RankState::Uninterruptible;
  };
  if (any_seen(ranks, [](auto& seen) { return seen.rank->has_mpi || seen.rank->holds_gpu; }) ||
      !any_seen(ranks, is_blocked))
    return std::nullopt;
  return Activity{ActivityKind::Stuck, "no task computes, and some wait for an answer", {}};
}

Activity activity_of(const Inspection& inspection, const SeenRanks& ranks) {
  if (ranks.empty()) return {ActivityKind::Unclear, "no running task was seen", {}};
  if (!ranks_that_are(Conduct::Stopped, ranks).empty()) {
    return {ActivityKind::Stuck, "a stopped rank holds up all that need it", {}};
  }
  const double rate = mean_job_bytes_per_second(inspection);
  const SeenRanks working = ranks_that_are(Conduct::Working, ranks);
  if (rate >= kCommunicatingBytesPerSecond || (rate > 0 && working.empty())) {
    const bool large = rate >= 1e6;
    return {ActivityKind::Communicating,
            fmt::format("a node sends and receives {} {}B/s on average",
                        readable_number(rate / (large ? 1e6 : 1e3)), large ? "M" : "k"),
            {}};
  }
  if (!working.empty()) return while_some_work(ranks, working, rate > 0);
  if (any_seen(ranks,
               [](auto& seen) { return seen.node->shared_memory_changed.value_or(false); })) {
    return {ActivityKind::Communicating, "messages pass through shared memory", {}};
  }
  if (!ranks_that_are(Conduct::Ended, ranks).empty()) {
    return {ActivityKind::Unclear, "ranks ended while they were watched", {}};
  }
  if (auto activity = after_standstill(inspection, ranks)) return *activity;
  if (!any_seen(ranks, [](const SeenRank& seen) { return seen.rank->has_mpi; })) {
    return {ActivityKind::Idle, "every task sleeps, and none has loaded an MPI library", {}};
  }
  if (const std::string why = hidden_progress(inspection, ranks); !why.empty()) {
    return {ActivityKind::Unclear, "no rank computes, but " + why, {}};
  }
  return {ActivityKind::Stuck,
          "no rank computes and no message passes, which a long wait may "
          "also explain",
          {}};
}

}  // namespace

Conduct conduct_of(const WatchedRank& rank, double window_seconds) {
  if (rank.state == RankState::Stopped) return Conduct::Stopped;
  if (rank.state == RankState::Traced) return Conduct::Traced;
  if (rank.state == RankState::Ended) return Conduct::Ended;
  const RankUsage& used = rank.usage;
  if (static_cast<double>(used.io_bytes) >= kBusyIoBytesPerSecond * window_seconds) {
    return Conduct::Working;
  }
  // On a crowded node a rank gets little of the CPU that it wants, and one that naps waits for it.
  const bool naps = takes_short_turns(used.cpu_seconds, used.sleeps);
  if (used.cpu_seconds < kBusyCpuShare * window_seconds && (used.runnable_share < 0.5 || naps)) {
    return Conduct::Asleep;
  }
  if (!rank.stack.call.empty()) return rank.stack.in_mpi ? Conduct::Polling : Conduct::Working;
  if (rank.has_mpi && spins_in_mpi(rank.samples)) return Conduct::Polling;
  const bool in_kernel =
      used.cpu_seconds >= kLeastSplitCpuSeconds &&
      used.kernel_seconds >= kPollingKernelShare * used.cpu_seconds &&
      static_cast<double>(used.page_faults) < kMostPollingFaultsPerSecond * window_seconds;
  // A neighbour that wakes often also cuts a rank's turns short, but yielding is a system call.
  const bool stays_in_user_code =
      used.cpu_seconds >= kSureSplitCpuSeconds &&
      used.kernel_seconds < kLeastYieldingKernelShare * used.cpu_seconds;
  const bool yields = takes_short_turns(used.cpu_seconds, used.preemptions) && !stays_in_user_code;
  return rank.has_mpi && (in_kernel || yields) ? Conduct::Polling : Conduct::Working;
}

bool may_spin_unseen(const WatchedRank& rank, std::size_t ranks_on_node) {
  if (!rank.stack.call.empty() || static_cast<double>(rank.usage.io_bytes) >= kBusyIoBytesPerSecond)
    return false;
  if (!rank.has_mpi) return rank.holds_rdma;
  return !is_well_sampled(rank) && (rank.holds_rdma || ranks_on_node > 1);
}

double polling_share_of(const WatchedRank& rank, double window_seconds) {
  const RankUsage& used = rank.usage;
  const CodeSamples& samples = rank.samples;
  if (!rank.has_mpi || used.cpu_seconds == 0) return 0;
  const double in_kernel = std::min(1.0, used.kernel_seconds / used.cpu_seconds);
  const bool pages =
      static_cast<double>(used.page_faults) >= kMostPagingFaultsPerSecond * window_seconds;
  const bool copies_files = samples.in_mpi == 0 && static_cast<double>(used.io_bytes) >=
                                                       kCopiedBytesPerSecond * used.kernel_seconds;
  const bool is_noise = samples.in_mpi == 0 && in_kernel < kLeastYieldingKernelShare;
  const double polling_in_kernel = pages || copies_files || is_noise ? 0 : in_kernel;
  if (samples.all == 0) return polling_in_kernel;
  // Unless it does nothing else, MPI spends up to as long in the C library as in its own code.
  const int in_shared_code = samples.all - samples.in_mpi - samples.in_own_code;
  const bool only_waits = spins_in_mpi(samples) || polling_in_kernel > 0.5 ||
                          (samples.in_own_code == 0 && samples.in_mpi > 0);
  const int polling =
      samples.in_mpi + (only_waits ? in_shared_code : std::min(in_shared_code, samples.in_mpi));
  return polling_in_kernel + (1 - in_kernel) * polling / samples.all;
}

void fold_polling_ranks(NodeWatch& node, double window_seconds) {
  constexpr std::size_t kMostListed = 8;
  std::vector<WatchedRank> kept;
  std::vector<std::size_t> listed;
  for (WatchedRank& rank : node.ranks) {
    const bool only_polls =
        conduct_of(rank, window_seconds) == Conduct::Polling && rank.connections.empty();
    if (only_polls && listed.size() == kMostListed) {
      ++kept[listed.back()].alike;
      continue;
    }
    if (only_polls) listed.push_back(kept.size());
    kept.push_back(std::move(rank));
  }
  node.ranks = std::move(kept);
}

SeenRanks ranks_seen(const Inspection& inspection) {
  SeenRanks ranks;
  for (const NodeWatch& node : inspection.nodes) {
    for (const WatchedRank& rank : node.ranks) {
      ranks.insert(ranks.end(), 1 + std::clamp(rank.alike, 0, kMostAlikeRanks),
                   {&node, &rank, conduct_of(rank, inspection.window_seconds)});
    }
  }
  std::stable_sort(ranks.begin(), ranks.end(), [](const SeenRank& a, const SeenRank& b) {
    return a.rank->rank < b.rank->rank;
  });
  return ranks;
}

SeenRanks ranks_that_are(Conduct conduct, const SeenRanks& ranks) {
  SeenRanks chosen;
  std::copy_if(ranks.begin(), ranks.end(), std::back_inserter(chosen),
               [&](const SeenRank& seen) { return seen.conduct == conduct; });
  return chosen;
}

SeenRanks stragglers_among(const SeenRanks& ranks) {
  const auto outside_mpi = [](const SeenRank& seen) { return !seen.rank->has_mpi; };
  const bool some_lack_mpi = any_seen(ranks, outside_mpi);
  const bool all_lack_mpi = std::all_of(ranks.begin(), ranks.end(), outside_mpi);
  SeenRanks stragglers;
  std::copy_if(ranks.begin(), ranks.end(), std::back_inserter(stragglers), [&](auto& seen) {
    if (all_lack_mpi) return seen.rank->wait.peer.empty();
    // The others of a rank that never reaches MPI_Init sleep too, inside it.
    return seen.conduct == Conduct::Asleep && !seen.rank->stack.in_mpi &&
           (!some_lack_mpi || outside_mpi(seen));
  });
  const auto is_few = [&] { return !stragglers.empty() && 2 * stragglers.size() <= ranks.size(); };
  if (is_few()) return stragglers;
  if (all_lack_mpi) return {};
  // In MPI_Init all sleep, and the one that holds the rest up does so on a file or a server.
  stragglers.clear();
  std::copy_if(ranks.begin(), ranks.end(), std::back_inserter(stragglers), [](auto& seen) {
    return seen.conduct == Conduct::Asleep && has_object(seen.rank->wait);
  });
  return is_few() ? stragglers : SeenRanks();
}

std::vector<std::string> hosts_of(const SeenRanks& ranks) {
  std::set<std::string> unique;
  for (const SeenRank& seen : ranks) unique.insert(seen.node->host);
  std::vector<std::string> hosts(unique.begin(), unique.end());
  std::sort(hosts.begin(), hosts.end(), host_before);
  return hosts;
}

std::string ranks_text(const SeenRanks& ranks) {
  constexpr std::size_t kLongestRankList = 30;
  std::set<int> numbers;
  for (const SeenRank& seen : ranks) numbers.insert(seen.rank->rank);
  const std::string list = format_cpu_list(numbers);
  const std::string who = list.size() > kLongestRankList || numbers.size() < ranks.size()
                              ? counted(ranks.size(), "rank")
                          : ranks.size() == 1 ? "rank " + list
                                              : "ranks " + list;
  return who + " on " + host_text(hosts_of(ranks));
}

Activity find_activity(const Inspection& inspection) {
  const SeenRanks ranks = ranks_seen(inspection);
  Activity activity = activity_of(inspection, ranks);
  activity.groups = group_ranks(ranks);
  return activity;
}

}  // namespace fabric_diag

#include "measure/startup.hpp"

#include <fmt/core.h>

#include <csignal>

#include "diagnose/wording.hpp"
#include "measure/nccl/hang.hpp"
#include "step/interruption.hpp"
#include "step/whereabouts.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kLeastInitSeconds = 12;
// What the budget must leave after MPI_Init's time, to ask the ranks where they are.
constexpr double kAfterHangSeconds = 2;
// A launch that Slurm refuses, or a rank that cannot start, fails sooner than this.
constexpr double kPromptFailureSeconds = 3;
// Slurm's PMIx calls a node that is still in its Prolog again at doubling intervals, so MPI may
// wait as long again as the Prolog took. Past this, a new step is quicker.
constexpr double kLongRetrySeconds = 4;

// Below this, a start that is merely slow cannot be told from one that hangs.
double least_seconds_for_a_hang(std::size_t tasks, bool culprit_known) {
  const auto count = static_cast<double>(tasks);
  return culprit_known ? 1.5 + std::min(0.1 * count, 8.0) : 3.5 + std::min(0.25 * count, 30.0);
}

std::string last_line_of(const std::string& text) {
  const std::vector<std::string> lines = split(text, "\n");
  return lines.empty() ? "no message" : lines.back();
}

std::string line_with(const std::string& text, std::string_view part) {
  for (const std::string_view line : split_lines(text)) {
    if (contains(line, part)) return std::string(line);
  }
  return "";
}

// What says that the fault is the probe's own, or the step's, and not MPI's.
std::string own_problem(const Agents& agents) {
  if (interrupted()) return "it was interrupted";
  if (!agents.obstacle().empty()) return agents.obstacle();
  const std::string missing = line_with(agents.launcher_output(), "execve()");
  if (!missing.empty()) return "the nodes cannot run fabric-diag: " + missing;
  if (agents.arrived() > 0) return "";
  return agents.usable() ? "its step did not start within the budget"
                         : "its step did not start: " + last_line_of(agents.launcher_output());
}

bool start_is_decided(const Agents& agents) {
  return agents.greeted() == agents.members().size() || !agents.exits().empty() ||
         !agents.obstacle().empty() || contains(agents.launcher_output(), "execve()");
}

// Whether the wait ended, or srun or a rank lost patience, before Slurm had started all tasks.
bool launch_is_late(const Agents& agents) {
  if (agents.arrived() == agents.members().size() || interrupted() || !agents.obstacle().empty() ||
      contains(agents.launcher_output(), "execve()")) {
    return false;
  }
  if (agents.usable() && agents.exits().empty()) return true;
  if (agents.arrived() == 0) return false;
  return contains(agents.launcher_output(), "timed out") ||
         monotonic_seconds() - agents.last_arrival_at() > kPromptFailureSeconds;
}

std::string lateness(const Agents& agents, double seconds) {
  std::set<std::string> absent;
  for (const Member& member : agents.members()) {
    if (!member.arrived) absent.insert(member.record.host);
  }
  return fmt::format("after {:.0f} s its tasks had not been started on {}", seconds,
                     host_text({absent.begin(), absent.end()}));
}

// One node has said that it cannot take part, maybe before the rest have said anything.
void await_other_snapshots(Agents& agents) {
  std::set<std::string> hosts;
  for (const Member& member : agents.members()) hosts.insert(member.record.host);
  agents.wait_until([&] { return agents.snapshots().size() >= hosts.size(); },
                    agents.deadline().or_in(1));
}

void copy_records(const Agents& agents, ProbeRun& run) {
  run.ranks.clear();
  for (const Member& member : agents.members()) run.ranks.push_back(member.record);
}

void record_failure(Agents& agents, ProbeRun& run) {
  const int first = agents.exits().empty() ? -1 : agents.exits().front();
  // Others that fail by themselves do so within moments.
  agents.wait_until([&] { return agents.exits().size() >= agents.members().size(); },
                    Deadline::in(0.3));
  copy_records(agents, run);
  run.outcome = ProbeOutcome::StartupFailure;
  for (RankRecord& rank : run.ranks) {
    const bool put_down =
        rank.end == RankEnd::Silent || rank.greeting ||
        (rank.end == RankEnd::Signalled && (rank.code == SIGKILL || rank.code == SIGTERM));
    // A node that Slurm has yet to reach does not show that the others are worse than it.
    if (!agents.members()[rank.task].arrived) continue;
    if (first >= 0) rank.waiting_for_peers = rank.task != first && put_down;
  }
}

// MPI's own code also opens files and looks names up, and that is no waiting for peers. Its sockets
// lead to its launcher.
bool waits_on_node(const Wait& wait) {
  const bool on_socket = starts_with(wait.call, "recv") || contains(wait.call, "poll");
  return ends_with(wait.peer, ":53") ||
         (!wait.path.empty() && !on_socket && !contains(wait.path, "pmix"));
}

void record_hang(Agents& agents, ProbeRun& run) {
  const double launch_seconds = agents.last_arrival_at() - agents.launched_at();
  const double mpi_seconds = run.startup_seconds - launch_seconds;
  agents.collect_stacks(
      Deadline::in(0.4 + std::min(0.02 * static_cast<double>(run.ranks.size()), 1.5)));
  for (RankRecord& rank : run.ranks) {
    const Member& member = agents.members()[rank.task];
    const Whereabouts place = whereabouts_of(member.stack.value_or(std::vector<std::string>()));
    rank = member.record;
    const bool in_mpi_wait = place.in_mpi_wait && !waits_on_node(rank.wait);
    rank.waiting_for_peers = rank.greeting || in_mpi_wait || member.awaits_probe;
    if (*rank.waiting_for_peers) rank.stuck_in.clear();
  }
  run.outcome = ProbeOutcome::StartupHang;
  if (starts_nccl(agents)) return explain_nccl_hang(agents, run);
  // In a start that is only slow, many ranks are found at work in some library.
  const std::size_t holding_up = std::count_if(run.ranks.begin(), run.ranks.end(), [](auto& rank) {
    return rank.waiting_for_peers == false;
  });
  const bool someone_holds_up = holding_up > 0 && holding_up <= 4 + run.ranks.size() / 64;
  // A node that Slurm was slow to start is slow to load MPI too.
  if (mpi_seconds < least_seconds_for_a_hang(run.ranks.size(), someone_holds_up) ||
      mpi_seconds < std::min(launch_seconds, kLeastInitSeconds)) {
    run.outcome = ProbeOutcome::NotRun;
    run.problem = fmt::format("the budget allowed only {:.1f} s for MPI to start, and it had not",
                              mpi_seconds);
  }
}

}  // namespace

bool await_tasks(Agents& agents, Deadline patience) {
  return agents.wait_until(
      [&] { return start_is_decided(agents) || agents.arrived() == agents.members().size(); },
      patience);
}

bool waits_for_retry(Agents& agents) {
  if (agents.arrived() < agents.members().size() ||
      agents.arrival_spread_seconds() < kLongRetrySeconds) {
    return false;
  }
  const double init_seconds = 1 + 0.01 * static_cast<double>(agents.arrived());
  agents.wait_until([&] { return start_is_decided(agents); },
                    agents.deadline().or_in(init_seconds));
  return !start_is_decided(agents) && agents.usable() &&
         agents.deadline().seconds_left() > init_seconds;
}

void await_startup(Agents& agents, Deadline patience, ProbeRun& run) {
  const std::size_t tasks = agents.members().size();
  // Slurm may take long to launch tasks. MPI_Init itself gets less, so that a stall is reported.
  const double patience_seconds =
      patience.seconds_left() + monotonic_seconds() - agents.launched_at();
  const double init_seconds =
      std::max(0.6 * patience_seconds, kLeastInitSeconds) + 0.12 * static_cast<double>(tasks);
  await_tasks(agents, patience);
  if (agents.arrived() == tasks) {
    // The time that Slurm took is given back, as far as the budget goes.
    const Deadline renewed =
        agents.deadline().earlier_by(kAfterHangSeconds).or_in(patience_seconds);
    if (renewed.seconds_left() > patience.seconds_left()) patience = renewed;
  }
  agents.wait_until([&] { return start_is_decided(agents); }, patience.or_in(init_seconds));
  // GPUs and their libraries may take far longer than an MPI.
  if (starts_nccl(agents)) agents.wait_until([&] { return start_is_decided(agents); }, patience);
  run.startup_seconds = monotonic_seconds() - agents.launched_at();
  if (!agents.obstacle().empty()) await_other_snapshots(agents);
  run.launch_was_late = launch_is_late(agents);
  run.problem = run.launch_was_late && agents.arrived() > 0 ? lateness(agents, run.startup_seconds)
                                                            : own_problem(agents);
  copy_records(agents, run);

  const bool wrong_world = std::any_of(run.ranks.begin(), run.ranks.end(), [&](auto& rank) {
    return rank.greeting && static_cast<std::size_t>(rank.greeting->world_size) != tasks;
  });
  if (!run.problem.empty()) {
    run.outcome = ProbeOutcome::NotRun;
  } else if (wrong_world) {
    run.outcome = ProbeOutcome::WrongWorld;
  } else if (agents.greeted() == tasks) {
    run.outcome = ProbeOutcome::Measured;
  } else if (!agents.exits().empty() || !agents.usable()) {
    record_failure(agents, run);
  } else {
    record_hang(agents, run);
  }
  if (run.outcome != ProbeOutcome::Measured)
    run.reach = agents.await_reach(patience.earlier_by(-1));
}

bool singles_out_nodes(const ProbeRun& run) {
  const auto some = [&](bool waiting) {
    return std::any_of(run.ranks.begin(), run.ranks.end(),
                       [&](const RankRecord& rank) { return rank.waiting_for_peers == waiting; });
  };
  return run.outcome == ProbeOutcome::StartupHang && some(true) && some(false);
}

std::optional<PmixTest> await_pmix_test(Agents& agents, Deadline deadline) {
  const std::size_t tasks = agents.members().size();
  agents.wait_until([&] { return agents.exits().size() == tasks || !agents.obstacle().empty(); },
                    deadline);
  if (!own_problem(agents).empty() || agents.exits().empty()) return std::nullopt;
  PmixTest test;
  for (const Member& member : agents.members()) {
    const RankRecord& rank = member.record;
    // One that has not ended is waiting, in the fence, for one that failed.
    if (!member.has_exited || (rank.end == RankEnd::Exited && rank.code == 0)) continue;
    if (test.message.empty()) test.message = last_line_of(rank.output);
    if (!is_one_of(rank.host, test.failed_nodes)) test.failed_nodes.push_back(rank.host);
  }
  return test;
}

}  // namespace fabric_diag

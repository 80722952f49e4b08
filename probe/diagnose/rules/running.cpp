// rank-stopped, connection-stuck, job-stuck and inspection-partial
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "diagnose/rank_wording.hpp"
#include "diagnose/reach.hpp"
#include "diagnose/rules/rules.hpp"
#include "diagnose/running/activity.hpp"
#include "diagnose/running/movement.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool is_stuck(const Case& job) { return job.activity && job.activity->kind == ActivityKind::Stuck; }

Finding about_ranks(const SeenRanks& ranks, Finding finding) {
  finding.nodes = hosts_of(ranks);
  return finding;
}

std::string connection_advice(const Case& job, const std::string& host,
                              const std::string& interface) {
  const auto one = std::find_if(job.nodes.begin(), job.nodes.end(),
                                [&](const NodeCase& node) { return node.node.name == host; });
  const NetInterface* used =
      one == job.nodes.end() ? nullptr : interface_named(one->node, interface);
  if (used == nullptr || used->kind != InterfaceKind::Bridge) {
    return "ask your site whether a firewall, a route or an MTU drops packets between them";
  }
  const Setting& choice = one->plan.interface_choice;
  Lines others;
  for (const NetInterface* other : addressed_interfaces(one->node)) {
    if (other->kind != InterfaceKind::Bridge) others.push_back(other->name);
  }
  const bool takes_list = one->plan.stack == Stack::Btl || one->plan.stack == Stack::Ucx;
  const std::string advice = interface + " is a bridge, which may lead to no other node: ";
  if (others.empty() || choice.variable.empty()) return advice + "tell MPI not to use it";
  return advice + choice.change_to(takes_list ? join(others, ",") : others.front());
}

using NodePairs = std::set<std::pair<std::string, std::string>>;  // caller and callee

// The one node that every stuck connection has at an end; "" if there is none. It must be stuck in
// both directions, because the root of a broadcast is a common end too.
std::string common_end_of(const NodePairs& pairs) {
  for (const std::string& end : {pairs.begin()->first, pairs.begin()->second}) {
    std::set<std::string> callers;
    std::set<std::string> callees;
    for (const auto& [from, to] : pairs) {
      if (to == end) callers.insert(from);
      if (from == end) callees.insert(to);
    }
    if (callers.empty() || callees.empty() || callers.size() + callees.size() < pairs.size())
      continue;
    callers.merge(callees);
    if (callers.size() > 1) return end;
  }
  return "";
}

std::string continuing_advice(const Evidence& evidence, const SeenRank& seen) {
  const std::string command = fmt::format("kill -CONT {}", seen.rank->pid);
  // srun does not take the job id of a heterogeneous job's component.
  if (evidence.inspection && evidence.inspection->one_component) {
    return fmt::format("continue rank {} with `{}` on {}", seen.rank->rank, command,
                       seen.node->host);
  }
  return fmt::format("continue rank {} with `srun --jobid={} --overlap -N1 -n1 -w {} {}`",
                     seen.rank->rank, evidence.step.job.id, seen.node->host, command);
}

void say_where_it_waits(const Case& job, const WatchedRank& rank, Finding& finding) {
  if (!rank.wait.call.empty()) {
    finding.evidence.push_back(fmt::format("rank {} waits {}", rank.rank, wait_text(rank.wait)));
  } else if (!rank.kernel_wait.empty()) {
    finding.evidence.push_back(
        fmt::format("rank {} sleeps in the kernel's {}", rank.rank, rank.kernel_wait));
  }
  if (const Signature* known = find_known_wait(rank.wait, {}, job.signatures)) {
    finding.summary += ": " + known->cause;
    finding.advice = known->advice;
  }
}

std::string missing_ranks_text(const SeenRanks& ranks) {
  const auto world = static_cast<std::size_t>(ranks.front().rank->world_size);
  if (world <= ranks.size()) return "";
  return fmt::format("{} of {} ranks were not found; they may have exited", world - ranks.size(),
                     world);
}

}  // namespace

Findings judge_stopped_ranks(const Case& job) {
  if (!job.evidence.inspection) return {};
  const SeenRanks ranks = ranks_seen(*job.evidence.inspection);
  Findings found;
  if (const SeenRanks stopped = ranks_that_are(Conduct::Stopped, ranks); !stopped.empty()) {
    found.push_back(about_ranks(
        stopped,
        make_finding(
            FindingId::RankStopped, Severity::Fault, Layer::Application,
            fmt::format("{} {} stopped", ranks_text(stopped), stopped.size() == 1 ? "is" : "are"),
            {"a signal such as SIGSTOP did it, and nothing has sent SIGCONT since"},
            continuing_advice(job.evidence, stopped.front()))));
  }
  if (const SeenRanks traced = ranks_that_are(Conduct::Traced, ranks); !traced.empty()) {
    found.push_back(about_ranks(
        traced, make_finding(FindingId::RankStopped, Severity::Warning, Layer::Application,
                             "a debugger holds " + ranks_text(traced),
                             {"all that need a held rank wait for it"},
                             "let the debugger continue, or detach it")));
  }
  return found;
}

Findings judge_stuck_connections(const Case& job) {
  constexpr std::size_t kMostShownConnections = 3;
  if (!job.evidence.inspection) return {};
  const auto places = places_of_addresses(job.evidence.nodes);
  const auto place_of = [&](const std::string& address) {
    return places.count(address) == 0 ? AddressPlace() : places.at(address);
  };
  SeenRanks callers;
  Lines evidence;
  NodePairs pairs;
  for (const SeenRank& seen : ranks_seen(*job.evidence.inspection)) {
    if (!seen.rank->connections.empty()) callers.push_back(seen);
    for (const StuckConnection& connection : seen.rank->connections) {
      const std::string peer = place_of(connection.to).node;
      if (!peer.empty()) pairs.emplace(seen.node->host, peer);
      if (evidence.size() == kMostShownConnections) continue;
      evidence.push_back(
          fmt::format("{} {} {} ({}) over {}", ranks_text({seen}),
                      connection.established ? "keeps resending to" : "is still connecting to",
                      connection.to, peer.empty() ? "not one of this step's addresses" : peer,
                      place_of(connection.from).interface));
    }
  }
  if (callers.empty()) return {};
  const std::string device = place_of(callers.front().rank->connections.front().from).interface;
  const Severity severity = is_stuck(job)    ? Severity::Fault
                            : !pairs.empty() ? Severity::Warning
                                             : Severity::Note;
  if (const auto broken = find_network_break(job)) {
    Finding finding = broken->finding(FindingId::ConnectionStuck, severity);
    append(finding.evidence, std::move(evidence));
    return {finding};
  }
  Finding finding = about_ranks(
      callers, make_finding(FindingId::ConnectionStuck, severity, Layer::Transport,
                            "no answer comes on connections of " + ranks_text(callers), evidence,
                            connection_advice(job, callers.front().node->host, device)));
  finding.device = device;
  const std::string end = pairs.empty() ? "" : common_end_of(pairs);
  if (end.empty()) return {finding};
  finding.summary = "no answer comes on connections to and from " + end;
  finding.advice = "ask your site to check its link, MTU and firewall";
  return {blaming(end, std::move(finding))};
}

Findings judge_progress(const Case& job) {
  if (!job.evidence.inspection || !is_stuck(job)) return {};
  const Inspection& inspection = *job.evidence.inspection;
  const SeenRanks ranks = ranks_seen(inspection);
  const auto is_held = [](const SeenRank& seen) {
    return seen.conduct == Conduct::Stopped || seen.conduct == Conduct::Traced;
  };
  if (std::any_of(ranks.begin(), ranks.end(), is_held)) return {};

  Finding finding = make_finding(
      FindingId::JobStuck, Severity::Warning, Layer::Transport,
      fmt::format("no rank computed and no message passed between nodes for {:g} s",
                  std::max(std::round(inspection.still_seconds), inspection.window_seconds)),
      {},
      inspection.still_seconds > 0 ? fmt::format("the job is left running: `fabric-diag inspect "
                                                 "--stacks {}` shows which call each rank is in",
                                                 job.evidence.step.job.id)
      : inspection.stacks_wanted   ? "look again later: the same calls then mean that it hangs"
                                   : "look again with --stacks, to see which call each rank is in");
  const std::string missing = missing_ranks_text(ranks);
  if (!missing.empty()) finding.evidence.push_back(missing);
  const SeenRanks stragglers = stragglers_among(ranks);
  if (!missing.empty() || !stragglers.empty()) finding.layer = Layer::Application;
  const auto waits_on_something = [](const SeenRank& seen) { return has_object(seen.rank->wait); };
  if (stragglers.empty()) {
    const auto one = std::find_if(ranks.begin(), ranks.end(), waits_on_something);
    if (one != ranks.end()) say_where_it_waits(job, *one->rank, finding);
    return {about_ranks(ranks, std::move(finding))};
  }

  finding.evidence.push_back(finding.summary);
  finding.summary = "the others seem to wait for " + ranks_text(stragglers);
  const WatchedRank& first = *stragglers.front().rank;
  if (!first.has_mpi) {
    finding.evidence.push_back(fmt::format("rank {} has not loaded an MPI library", first.rank));
  }
  say_where_it_waits(job, first, finding);
  return {about_ranks(stragglers, std::move(finding))};
}

Findings note_partial_inspection(const Case& job) {
  if (!job.evidence.inspection) return {};
  const Inspection& inspection = *job.evidence.inspection;
  Findings notes;
  const auto note = [&](std::string summary, std::string advice) -> Finding& {
    return notes.emplace_back(make_finding(FindingId::InspectionPartial, Severity::Note,
                                           Layer::None, std::move(summary), {}, std::move(advice)));
  };
  if (!inspection.problem.empty()) {
    note("the inspection ended early: " + inspection.problem, "inspect the job again");
  } else if (inspection.nodes.empty()) {
    note("no running task of the job was found", "inspect it again once its step has started");
  }
  if (!inspection.other_steps.empty()) {
    note(fmt::format("this is step {}; also running: {}", inspection.step,
                     shortened(join(inspection.other_steps, ", "))),
         fmt::format("choose another with `fabric-diag inspect {}.{}`", job.evidence.step.job.id,
                     inspection.other_steps.front()));
  }
  std::map<std::string, SeenRanks> without_stack;
  for (const SeenRank& seen : ranks_seen(inspection)) {
    if (!seen.rank->stack.problem.empty()) without_stack[seen.rank->stack.problem].push_back(seen);
  }
  for (const auto& [problem, ranks] : without_stack) {
    note(fmt::format("no stack of {}: {}", ranks_text(ranks), problem),
         "stacks need eu-stack or gdb on the nodes, and kernel.yama.ptrace_scope at 0")
        .nodes = hosts_of(ranks);
  }
  return notes;
}

}  // namespace fabric_diag

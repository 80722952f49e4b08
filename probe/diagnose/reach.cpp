#include "diagnose/reach.hpp"

#include <fmt/core.h>

#include <map>
#include <set>
#include <tuple>

#include "diagnose/culprits.hpp"
#include "diagnose/running/movement.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using Names = std::set<std::string>;

struct Call {
  std::string from;
  std::string to;
  bool answered;
};
using Calls = std::vector<Call>;

std::map<std::string, Calls> calls_by_interface(const std::vector<Reach>& all) {
  std::map<std::string, Calls> calls;
  for (const Reach& reach : all) {
    for (const std::string& to : reach.nodes)
      calls[reach.interface].push_back({reach.host, to, true});
    for (const std::string& to : reach.failed_nodes) {
      calls[reach.interface].push_back({reach.host, to, false});
    }
  }
  return calls;
}

std::size_t failures_in(const Calls& calls) {
  return std::count_if(calls.begin(), calls.end(), [](const Call& call) { return !call.answered; });
}

Lines in_host_order(const Names& names) {
  Lines hosts(names.begin(), names.end());
  std::sort(hosts.begin(), hosts.end(), host_before);
  return hosts;
}

// The node that most calls in one direction fail with; "" unless it fails with two, and most.
std::string worst_end(const Calls& calls) {
  constexpr double kConvincingFailures = 0.7;
  std::map<std::pair<std::string, bool>, Calls> by_end;
  std::map<std::string, std::size_t> failures;
  for (const Call& call : calls) {
    by_end[{call.from, true}].push_back(call);
    by_end[{call.to, false}].push_back(call);
    for (const std::string& end : {call.from, call.to}) failures[end] += call.answered ? 0 : 1;
  }
  std::string worst;
  for (const auto& [end, own] : by_end) {
    const auto failed = static_cast<double>(failures_in(own));
    const bool convinces =
        failed >= 2 && failed >= kConvincingFailures * static_cast<double>(own.size());
    if (convinces && failures[end.first] > failures[worst]) worst = end.first;
  }
  return worst;
}

// None unless the rest reach each other, and are no fewer.
Lines common_ends(Calls calls) {
  Names ends;
  for (std::string end; !(end = worst_end(calls)).empty(); ends.insert(end)) {
    calls.erase(
        std::remove_if(calls.begin(), calls.end(),
                       [&](const Call& call) { return call.from == end || call.to == end; }),
        calls.end());
  }
  Names joined;
  for (const Call& call : calls) {
    if (call.answered) joined.insert({call.from, call.to});
  }
  return joined.size() >= ends.size() ? in_host_order(ends) : Lines();
}

// Those on which a rank was seen calling in vain, or says that it did.
Names interfaces_that_ranks_tried(const Case& job) {
  const auto places = places_of_addresses(job.evidence.nodes);
  Names tried;
  const auto add = [&](const std::string& address) {
    const auto place = places.find(address);
    if (place != places.end()) tried.insert(place->second.interface);
  };
  for (const RankRecord* rank : job.probe != nullptr ? ranks_of(*job.probe) : RankRecords()) {
    for (const StuckConnection& connection : rank->connections) add(connection.to);
    for (const std::string& word : words_of_failed_connects(rank->output)) add(word);
  }
  if (!job.evidence.inspection) return tried;
  for (const NodeWatch& node : job.evidence.inspection->nodes) {
    for (const WatchedRank& rank : node.ranks) {
      for (const StuckConnection& connection : rank.connections) add(connection.to);
    }
  }
  return tried;
}

Names interfaces_mpi_may_use(const Case& job) {
  Names usable;
  for (const NodeCase& one : job.nodes) {
    if (!one.over_tcp()) continue;
    for (const NetInterface* interface : one.plan.interfaces) usable.insert(interface->name);
  }
  return usable;
}

// Without this, an interface that MPI may use and did not would be blamed for any other fault.
bool connections_failed_widely(const Case& job) {
  if (job.probe == nullptr) return false;
  const auto& pairs = job.probe->timings.pairs;
  const std::size_t silent = std::count_if(pairs.begin(), pairs.end(), [](const PairTiming& pair) {
    return pair.status == PairStatus::Unreachable;
  });
  return 2 * silent > pairs.size() || (job.probe->outcome == ProbeOutcome::Measured &&
                                       !ranks_where(ranks_of(*job.probe), lost_contact).empty());
}

// The site's choice, else the fastest, and rather not the one that Slurm's own traffic takes.
const NetInterface* best_that_joins_all(const Case& job,
                                        const std::map<std::string, Calls>& calls) {
  const NodeSnapshot& node = job.nodes.front().node;
  const auto merit = [&](const NetInterface& interface) {
    return std::tuple(
        calls.at(interface.name).size(),
        is_one_of(interface.name, job.evidence.step.config.expect.devices), interface.speed_Mbps,
        !is_one_of(ipv4_addresses(interface).front(), node.system.hostname_addresses));
  };
  const NetInterface* best = nullptr;
  for (const NetInterface* interface : addressed_interfaces(node)) {
    const auto own = calls.find(interface->name);
    if (own == calls.end() || failures_in(own->second) > 0) continue;
    if (best == nullptr || merit(*interface) > merit(*best)) best = interface;
  }
  return best;
}

NetworkBreak break_at_nodes(const std::string& interface, const Calls& calls, const Lines& ends) {
  const bool calls_out = std::any_of(calls.begin(), calls.end(), [&](const Call& call) {
    return call.answered && is_one_of(call.from, ends);
  });
  return {interface,
          ends,
          true,
          fmt::format(calls_out ? "connections to {} on {} fail" : "{} cannot be reached on {}",
                      host_text(ends), interface),
          fmt::format("the other nodes reach each other there; {} of {} test connections failed",
                      failures_in(calls), calls.size()),
          "ask your site to check its link, address and firewall"};
}

NetworkBreak break_of_interface(const Case& job, const std::string& interface,
                                const std::map<std::string, Calls>& all, bool is_only_choice) {
  const Calls& calls = all.at(interface);
  NetworkBreak found;
  found.interface = interface;
  for (const NodeCase& one : job.nodes) {
    if (interface_named(one.node, interface) != nullptr) found.nodes.push_back(one.node.name);
  }
  found.summary = interface + (failures_in(calls) == calls.size() ? " reaches no other node"
                                                                  : " does not join all nodes");
  found.evidence = fmt::format("{} uses it, and {} of {} test connections to it failed",
                               job.messenger, failures_in(calls), calls.size());
  const std::string site = "ask your site about a firewall or route on " + interface;
  const NetInterface* better = best_that_joins_all(job, all);
  if (better == nullptr) {
    found.advice = site;
    return found;
  }
  found.evidence += "; on " + better->name + " none did";
  found.advice = keep_mpi_to(job.nodes.front(), better->name);
  const NetInterface* own = interface_named(job.nodes.front().node, interface);
  if (own != nullptr && own->kind == InterfaceKind::Bridge) {
    found.advice.insert(0, interface + " is a bridge, which may serve only its own node: ");
  } else if (is_only_choice) {
    found.advice += ", or " + site;
  }
  return found;
}

}  // namespace

Finding NetworkBreak::finding(FindingId id, Severity severity) const {
  Finding made = make_finding(id, severity, Layer::Transport, summary, {evidence}, advice);
  made.nodes = nodes;
  made.device = interface;
  if (of_nodes) made.avoid = nodes;
  return made;
}

std::optional<NetworkBreak> find_network_break(const Case& job) {
  const auto& inspection = job.evidence.inspection;
  if (job.nodes.empty() || (!inspection && job.probe == nullptr)) return std::nullopt;
  const auto all = calls_by_interface(inspection ? inspection->reach : job.probe->reach);
  if (all.empty()) return std::nullopt;
  const Names tried = interfaces_that_ranks_tried(job);
  const Names usable = interfaces_mpi_may_use(job);
  // What ranks were seen to do comes before what they may have done.
  for (const Names* used : {&tried, &usable}) {
    std::string broken;
    bool others_work = true;
    for (const std::string& interface : *used) {
      if (all.count(interface) == 0) continue;
      const Calls& calls = all.at(interface);
      const Lines ends = common_ends(calls);
      if (!ends.empty()) return break_at_nodes(interface, calls, ends);
      const std::size_t failed = failures_in(calls);
      // One bad pair among few nodes is the timings' to name.
      if (failed == calls.size() || (failed > 2 && 2 * failed >= calls.size())) {
        broken = interface;
      } else if (failed > 0) {
        others_work = false;
      }
    }
    const bool certain = used == &tried || (others_work && connections_failed_widely(job));
    if (!broken.empty() && certain) {
      return break_of_interface(job, broken, all, usable == Names{broken});
    }
    if (!tried.empty()) break;
  }
  return std::nullopt;
}

std::string keep_mpi_to(const NodeCase& one, const std::string& interface) {
  const Setting& choice = one.plan.interface_choice;
  if (choice.variable.empty()) return "tell your MPI to use only " + interface;
  const Setting exclude = mca_setting(one.node, "btl_tcp_if_exclude");
  const bool conflicts = one.plan.stack == Stack::Btl && exclude.is_set();
  return (conflicts ? exclude.undo() + ", and " : "") + choice.change_to(interface);
}

}  // namespace fabric_diag

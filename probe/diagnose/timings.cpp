#include "diagnose/timings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <unordered_map>

#include "diagnose/timings/blame.hpp"
#include "diagnose/timings/doubts.hpp"
#include "diagnose/timings/limits.hpp"
#include "diagnose/timings/side_by_side.hpp"
#include "diagnose/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

Finding fault_of_all_nodes(const TimingTable& table, FindingId id, std::string summary,
                           std::string evidence, std::string advice) {
  Finding finding = make_finding(id, Severity::Fault, Layer::Device, std::move(summary),
                                 {std::move(evidence)}, std::move(advice));
  std::set<std::string> seen;
  for (const Endpoint& endpoint : table.endpoints) {
    if (seen.insert(endpoint.host).second) finding.nodes.push_back(endpoint.host);
  }
  return finding;
}

Finding dead_fabric(const TimingTable& table) {
  const bool stalled = std::any_of(table.pairs.begin(), table.pairs.end(), [](const auto& pair) {
    return pair.status == PairStatus::Stalled;
  });
  return fault_of_all_nodes(
      table, FindingId::UnreachableNode,
      stalled ? "large messages stall between all nodes; small ones pass"
              : "no node reaches any other",
      fmt::format("all {} that were tried failed", counted(table.pairs.size(), "pair")),
      stalled
          ? "ask your site to check the MTU of the interfaces and switches"
          : "check which interface the job is told to use, then ask your site about a firewall");
}

void summarise_pairs(const Comparison& comparison, TimingJudgement& judgement) {
  const TimingTable& table = comparison.table();
  std::vector<float> latencies;
  std::vector<float> bandwidths;
  latencies.reserve(table.pairs.size());
  bandwidths.reserve(table.pairs.size());
  std::vector<char> covered(comparison.node_count());
  for (std::uint32_t index = 0; index < table.pairs.size(); ++index) {
    const PairTiming& pair = table.pairs[index];
    covered[comparison.node_of(pair.src)] = covered[comparison.node_of(pair.dst)] = 1;
    if (comparison.grade(index, Symptom::NoContact) == Grade::Normal) {
      ++judgement.coverage.pairs_measured;
    }
    if (comparison.group_of(index).hops == 0 && comparison.node_count() > 1) continue;
    if (pair.latency_us > 0) latencies.push_back(pair.latency_us);
    if (pair.bandwidth_MBps > 0) bandwidths.push_back(pair.bandwidth_MBps);
  }
  judgement.coverage.pairs_total = std::max<std::uint64_t>(table.pairs_total, table.pairs.size());
  judgement.coverage.nodes_measured = std::count(covered.begin(), covered.end(), 1);
  judgement.coverage.nodes_total = covered.size();
  judgement.median_latency_us = quantile(latencies, 0.5);
  judgement.median_bandwidth_MBps = quantile(bandwidths, 0.5);
}

// A node or cable that is slow both to send and to answer is one fault, and its pairs are not more.
void drop_explained_latency(std::vector<Suspect>& suspects, const TimingTable& table) {
  using Ends = std::pair<std::uint32_t, std::uint32_t>;
  const auto ends_of = [&](std::uint32_t pair) -> Ends {
    return std::minmax(table.pairs[pair].src, table.pairs[pair].dst);
  };
  std::set<std::string> blamed;
  std::set<Ends> over_slow_cables;
  for (const Suspect& suspect : suspects) {
    if (suspect.culprit == Culprit::Node) blamed.insert(suspect.name);
    if (suspect.culprit != Culprit::Cable || suspect.symptom != Symptom::LowBandwidth) continue;
    for (const std::uint32_t pair : suspect.pairs) over_slow_cables.insert(ends_of(pair));
  }
  const auto explained = [&](const Suspect& suspect) {
    if (suspect.symptom != Symptom::HighLatency) return false;
    const PairTiming& pair = table.pairs[suspect.pairs.front()];
    if (suspect.culprit == Culprit::Pair && blamed.count(table.endpoints[pair.src].host) +
                                                    blamed.count(table.endpoints[pair.dst].host) >
                                                0) {
      return true;
    }
    return std::all_of(suspect.pairs.begin(), suspect.pairs.end(), [&](std::uint32_t one) {
      return over_slow_cables.count(ends_of(one)) != 0;
    });
  };
  suspects.erase(std::remove_if(suspects.begin(), suspects.end(), explained), suspects.end());
}

// A node that is late with every message also starves some streams, which is not its peers' fault.
void drop_streams_of_late_nodes(std::vector<Suspect>& blamed, std::vector<Suspect>& unconfirmed,
                                const TimingTable& table) {
  std::set<std::string> late;
  for (const Suspect& suspect : blamed) {
    if (suspect.culprit == Culprit::Node && suspect.symptom == Symptom::HighLatency)
      late.insert(suspect.name);
  }
  const auto is_starved = [&](const Suspect& suspect) {
    return suspect.symptom == Symptom::LowBandwidth &&
           std::all_of(suspect.pairs.begin(), suspect.pairs.end(), [&](std::uint32_t pair) {
             return late.count(table.endpoints[table.pairs[pair].src].host) != 0 ||
                    late.count(table.endpoints[table.pairs[pair].dst].host) != 0;
           });
  };
  const auto is_starved_pair = [&](const Suspect& suspect) {
    return suspect.culprit == Culprit::Pair && is_starved(suspect);
  };
  blamed.erase(std::remove_if(blamed.begin(), blamed.end(), is_starved_pair), blamed.end());
  unconfirmed.erase(std::remove_if(unconfirmed.begin(), unconfirmed.end(), is_starved),
                    unconfirmed.end());
}

void check_expected_bandwidth(const Comparison& comparison, const Expectations& expect,
                              Findings& findings) {
  std::set<int> hops;
  for (const PeerGroup& group : comparison.groups()) {
    if (group.hops > 0) hops.insert(group.hops);
  }
  const double least = expect.bandwidth_MBps.value_or(0);
  for (const int apart : hops) {
    const double best = best_normal_MBps(comparison.groups(), apart);
    if (best <= 0 || best >= least) continue;
    const bool is_everywhere = apart == *hops.begin();
    return findings.push_back(fault_of_all_nodes(
        comparison.table(), FindingId::SlowFabric,
        fmt::format("pairs{} reach {} MB/s; this site expects at least {} MB/s",
                    is_everywhere ? "" : fmt::format(" with {} switches between them", apart),
                    readable_number(best), readable_number(least)),
        is_everywhere ? "all nodes are alike in this, so excluding some will not help"
                      : "nearer pairs do reach that, and no one uplink stands out",
        is_everywhere ? "check which transport is in use; if it is the right one, send this "
                        "report to your site"
                      : "keep the job under one switch with --switches=1, and send this report "
                        "to your site"));
  }
}

// Ranks that were measured at once share their node's link unevenly, so each pair is given the mean
// of its two nodes. Empty if the table has nothing to even out.
std::optional<TimingTable> with_ranks_evened(const TimingTable& table) {
  if (table.screened) return std::nullopt;
  std::unordered_map<std::string_view, std::uint64_t> numbers;
  std::vector<std::uint64_t> node_of;
  node_of.reserve(table.endpoints.size());
  for (const Endpoint& endpoint : table.endpoints) {
    node_of.push_back(numbers.try_emplace(endpoint.host, numbers.size()).first->second);
  }
  if (numbers.size() < 2 || numbers.size() == node_of.size()) return std::nullopt;

  std::unordered_map<std::uint64_t, std::pair<double, int>> sums;
  const auto sum_of = [&](const PairTiming& pair) -> auto& {
    return sums[node_of[pair.src] * numbers.size() + node_of[pair.dst]];
  };
  for (const PairTiming& pair : table.pairs) {
    if (pair.bandwidth_MBps <= 0) continue;
    auto& [sum, count] = sum_of(pair);
    sum += pair.bandwidth_MBps;
    ++count;
  }
  if (sums.empty()) return std::nullopt;
  TimingTable evened = table;
  for (PairTiming& pair : evened.pairs) {
    if (pair.bandwidth_MBps <= 0) continue;
    const auto [sum, count] = sum_of(pair);
    pair.bandwidth_MBps = static_cast<float>(sum / count);
  }
  return evened;
}

}  // namespace

TimingJudgement judge_timings(const TimingTable& measured, const Expectations& expect) {
  const std::optional<TimingTable> evened = with_ranks_evened(measured);
  const TimingTable& table = evened ? *evened : measured;
  const Comparison comparison(table, expect);
  TimingJudgement judgement;
  std::array<std::vector<Suspect>, 5> by_symptom;  // the most serious first
  side_by_side(
      table, [&] { summarise_pairs(comparison, judgement); },
      [&] {
        by_symptom[0] = find_suspects(comparison, Symptom::Corruption);
        by_symptom[1] = find_suspects(comparison, Symptom::NoContact);
        by_symptom[2] = find_suspects(comparison, Symptom::Stalls);
        by_symptom[3] = find_suspects(comparison, Symptom::LowBandwidth);
        by_symptom[4] = find_suspects(comparison, Symptom::HighLatency);
      });

  if (judgement.coverage.pairs_measured == 0 && judgement.coverage.nodes_measured > 2) {
    judgement.findings.push_back(dead_fabric(table));
    return judgement;
  }

  std::vector<Suspect> blamed;
  std::vector<Suspect> unconfirmed;
  for (std::vector<Suspect>& suspects : by_symptom) {
    for (Suspect& suspect : suspects) {
      if (suspect.symptom == Symptom::NoContact || is_confirmed(suspect, comparison)) {
        blamed.push_back(std::move(suspect));
      } else if (suspect.symptom == Symptom::LowBandwidth) {
        unconfirmed.push_back(std::move(suspect));
      }
    }
  }
  drop_explained_latency(blamed, table);
  drop_streams_of_late_nodes(blamed, unconfirmed, table);

  judgement.findings = blame(comparison, blamed);
  check_expected_bandwidth(comparison, expect, judgement.findings);
  note_doubts(comparison, unconfirmed, judgement);
  return judgement;
}

}  // namespace fabric_diag

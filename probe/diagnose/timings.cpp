#include "diagnose/timings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "diagnose/timings/blame.hpp"
#include "diagnose/timings/side_by_side.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

Finding timing_note(FindingId id, std::string summary, std::vector<std::string> evidence,
                    std::string advice) {
  Finding note;
  note.id = id;
  note.summary = std::move(summary);
  note.evidence = std::move(evidence);
  note.advice = std::move(advice);
  return note;
}

Finding fault_of_all_nodes(const TimingTable& table, Finding finding) {
  finding.severity = Severity::Fault;
  finding.layer = Layer::Device;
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
      table,
      timing_note(
          FindingId::UnreachableNode,
          stalled ? "large messages stall between all nodes; small ones pass"
                  : "no node reaches any other",
          {fmt::format("all {} that were tried failed", counted(table.pairs.size(), "pair"))},
          stalled
              ? "ask your site to check the MTU of the interfaces and switches"
              : "check which interface MPI is told to use, then ask your site about a firewall"));
}

std::string pair_name(const TimingTable& table, const PairTiming& pair) {
  return table.endpoints[pair.src].host + " to " + table.endpoints[pair.dst].host;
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

// A node that is slow both to send and to answer is one fault, and its pairs are not more.
void drop_explained_latency(std::vector<Suspect>& suspects, const TimingTable& table) {
  std::set<std::string> blamed;
  for (const Suspect& suspect : suspects) {
    if (suspect.culprit != Culprit::Pair) blamed.insert(suspect.name);
  }
  const auto explained = [&](const Suspect& suspect) {
    const PairTiming& pair = table.pairs[suspect.pairs.front()];
    return suspect.symptom == Symptom::HighLatency && suspect.culprit == Culprit::Pair &&
           blamed.count(table.endpoints[pair.src].host) +
                   blamed.count(table.endpoints[pair.dst].host) >
               0;
  };
  suspects.erase(std::remove_if(suspects.begin(), suspects.end(), explained), suspects.end());
}

void check_expected_bandwidth(const Comparison& comparison, const Expectations& expect,
                              Findings& findings) {
  double best = 0;
  for (const PeerGroup& group : comparison.groups()) {
    if (group.hops > 0) best = std::max(best, group.bandwidth_MBps);
  }
  if (best <= 0 || best >= expect.bandwidth_MBps.value_or(0)) return;
  findings.push_back(fault_of_all_nodes(
      comparison.table(),
      timing_note(FindingId::SlowFabric,
                  fmt::format("pairs reach {} MB/s; this site expects at least {} MB/s",
                              readable_number(best), readable_number(*expect.bandwidth_MBps)),
                  {"all nodes are alike in this, so excluding some will not help"},
                  "check which transport is in use; if it is the right one, send this report to "
                  "your site")));
}

void note_congestion(const Comparison& comparison, std::size_t unconfirmed, Findings& findings) {
  const TimingTable& table = comparison.table();
  std::vector<std::string> evidence;
  std::size_t moving = 0;
  for (std::uint32_t index = 0; index < table.pairs.size(); ++index) {
    const PairTiming& pair = table.pairs[index];
    if (pair.worst_retest_MBps > 0 &&
        pair.worst_retest_MBps < comparison.group_of(index).poor_below_MBps &&
        comparison.grade(index, Symptom::LowBandwidth) == Grade::Normal && ++moving <= 3) {
      evidence.push_back(fmt::format("{}: between {} and {} MB/s", pair_name(table, pair),
                                     readable_number(pair.worst_retest_MBps),
                                     readable_number(pair.bandwidth_MBps)));
    }
  }
  if (unconfirmed > 0) {
    evidence.push_back(counted(unconfirmed, "pair") +
                       " looked slow, and could not be retested in quiet");
  }
  if (evidence.empty()) return;
  findings.push_back(
      timing_note(FindingId::Congestion,
                  counted(moving + unconfirmed, "pair") +
                      " ran slowly at times; shared links or busy CPUs do that",
                  std::move(evidence),
                  "if your job is slow too, probe again to see whether it stays in one place"));
}

void note_missing_comparison(const Comparison& comparison, Findings& findings) {
  const TimingTable& table = comparison.table();
  if (comparison.node_count() > 2) return;
  std::vector<std::string> evidence;
  for (const PairTiming& pair : table.pairs) {
    if (evidence.size() < 2 && pair.bandwidth_MBps > 0) {
      evidence.push_back(
          fmt::format("{}: {} MB/s", pair_name(table, pair), readable_number(pair.bandwidth_MBps)));
    }
  }
  findings.push_back(
      timing_note(FindingId::NothingToCompare,
                  fmt::format("with {} there is nothing to compare with",
                              comparison.node_count() == 1 ? "one node" : "two nodes"),
                  std::move(evidence), "probe three nodes or more, or set expect.bandwidth_MBps"));
}

// With two leaf switches every pair that crosses shares the same uplinks, good or bad.
void note_slow_crossing(const Comparison& comparison, Findings& findings) {
  double within = 0;
  double across = 0;
  for (const PeerGroup& group : comparison.groups()) {
    double& best = group.hops > 1 ? across : within;
    if (group.hops > 0) best = std::max(best, group.bandwidth_MBps);
  }
  if (across <= 0 || across >= kPoorBandwidthShare * within) return;
  findings.push_back(timing_note(
      FindingId::NothingToCompare, "all traffic between switches is slower than within one",
      {fmt::format("{} MB/s against {} MB/s, with no faster uplink to compare with",
                   readable_number(across), readable_number(within))},
      "ask your site whether the uplinks are meant to be slower than a node's link"));
}

void note_partial_coverage(const TimingTable& table, const Coverage& coverage, Findings& findings) {
  if (table.pairs.size() >= coverage.pairs_total) return;
  findings.push_back(
      timing_note(FindingId::PartialCoverage,
                  fmt::format("{} of {} pairs were tried, on {} of {} nodes", table.pairs.size(),
                              coverage.pairs_total, coverage.nodes_measured, coverage.nodes_total),
                  {"a fault of a node or switch shows in a few of its pairs; a fault of one pair "
                   "may be missed"},
                  "for all pairs, use `fabric-diag run --budget SECONDS` with a larger budget"));
}

}  // namespace

TimingJudgement judge_timings(const TimingTable& table, const Expectations& expect) {
  const Comparison comparison(table, expect);
  TimingJudgement judgement;
  std::array<std::vector<Suspect>, 4> by_symptom;  // the most serious first
  side_by_side(
      table, [&] { summarise_pairs(comparison, judgement); },
      [&] {
        by_symptom[0] = find_suspects(comparison, Symptom::Corruption);
        by_symptom[1] = find_suspects(comparison, Symptom::NoContact);
        by_symptom[2] = find_suspects(comparison, Symptom::LowBandwidth);
        by_symptom[3] = find_suspects(comparison, Symptom::HighLatency);
      });

  if (judgement.coverage.pairs_measured == 0 && judgement.coverage.nodes_measured > 2) {
    judgement.findings.push_back(dead_fabric(table));
    return judgement;
  }

  std::vector<Suspect> blamed;
  std::size_t unconfirmed = 0;
  for (std::vector<Suspect>& suspects : by_symptom) {
    for (Suspect& suspect : suspects) {
      if (suspect.symptom == Symptom::NoContact || is_confirmed(suspect, table)) {
        blamed.push_back(std::move(suspect));
      } else if (suspect.symptom == Symptom::LowBandwidth) {
        unconfirmed += suspect.pairs.size();
      }
    }
  }
  drop_explained_latency(blamed, table);

  judgement.findings = blame(comparison, blamed);
  check_expected_bandwidth(comparison, expect, judgement.findings);
  note_congestion(comparison, unconfirmed, judgement.findings);
  if (judgement.coverage.pairs_measured > 0)
    note_missing_comparison(comparison, judgement.findings);
  note_slow_crossing(comparison, judgement.findings);
  note_partial_coverage(table, judgement.coverage, judgement.findings);
  return judgement;
}

}  // namespace fabric_diag

#include "diagnose/timings/doubts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/timings/peerless.hpp"
#include "diagnose/timings/stalls.hpp"
#include "diagnose/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string pair_name(const TimingTable& table, const PairTiming& pair) {
  return table.endpoints[pair.src].host + " to " + table.endpoints[pair.dst].host;
}

void note_congestion(const Comparison& comparison, const std::vector<Suspect>& suspects,
                     Findings& findings) {
  std::size_t unconfirmed = 0;
  for (const Suspect& suspect : suspects) unconfirmed += suspect.pairs.size();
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
      make_note(FindingId::Congestion,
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
  findings.push_back(make_note(FindingId::NothingToCompare,
                               fmt::format("with {} there is nothing to compare with",
                                           comparison.node_count() == 1 ? "one node" : "two nodes"),
                               std::move(evidence),
                               "probe three nodes or more, or set expect.bandwidth_MBps"));
}

// With two leaf switches every pair that crosses shares the same uplinks, good or bad.
void note_slow_crossing(const Comparison& comparison, Findings& findings) {
  double within = 0;
  double across = 0;
  for (const PeerGroup& group : comparison.groups()) {
    double& best = group.hops > 1 ? across : within;
    if (group.standard == Standard::Site) return;
    if (group.hops > 0) best = std::max(best, group.bandwidth_MBps);
  }
  if (across <= 0 || across >= kPoorBandwidthShare * within) return;
  findings.push_back(make_note(
      FindingId::NothingToCompare, "all traffic between switches is slower than within one",
      {fmt::format("{} MB/s against {} MB/s, with no faster uplink to compare with",
                   readable_number(across), readable_number(within))},
      "ask your site whether the uplinks are meant to be slower than a node's link"));
}

// Slurm does not say how its blocks, rings or tori are joined, or how well.
void note_slow_unit(const Comparison& comparison, Findings& findings) {
  const TimingTable& table = comparison.table();
  double best = 0;
  std::map<std::string, double> best_outward;
  for (const PeerGroup& group : comparison.groups()) {
    if (group.hops > 0) best = std::max(best, group.best_MBps);
    if (!group.way.leaves_unit() || group.best_MBps <= 0) continue;
    const PairTiming& pair = table.pairs[group.pairs.front()];
    for (const Endpoint* end : {&table.endpoints[pair.src], &table.endpoints[pair.dst]}) {
      if (!end->switches.empty() || end->unit.shape == UnitShape::None) continue;
      double& outward = best_outward[unit_text(*end)];
      outward = std::max(outward, group.best_MBps);
    }
  }
  const auto slowest =
      std::min_element(best_outward.begin(), best_outward.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  const auto is_blamed = [](const Finding& one) { return one.id == FindingId::SlowSwitch; };
  if (slowest == best_outward.end() || slowest->second >= kPoorBandwidthShare * best ||
      std::any_of(findings.begin(), findings.end(), is_blamed)) {
    return;
  }
  findings.push_back(make_note(
      FindingId::NothingToCompare,
      fmt::format("traffic is slower where it leaves {}", slowest->first),
      {fmt::format("at best {} MB/s against {} MB/s; Slurm's topology does not say what is due",
                   readable_number(slowest->second), readable_number(best))},
      "ask your site whether it is meant to be"));
}

void note_partial_coverage(const TimingTable& table, const Coverage& coverage, Findings& findings) {
  if (table.pairs.size() >= coverage.pairs_total) return;
  findings.push_back(make_note(
      FindingId::PartialCoverage,
      fmt::format("{} of {} pairs were tried, on {} of {} nodes", table.pairs.size(),
                  coverage.pairs_total, coverage.nodes_measured, coverage.nodes_total),
      {"a fault of a node or switch shows in a few of its pairs; a fault of one pair "
       "may be missed"},
      coverage.pairs_total > kMostProbedPairs ? "for all pairs, probe at most 2,000 nodes at a time"
      : table.screened
          ? "for all pairs, use `fabric-diag run --budget SECONDS` with a larger budget"
          : "for all pairs, use `fabric-diag run`"));
}

// Unconfirmed suspects that the probe's own traffic does not account for. True if there is one.
bool note_unconfirmed(const Comparison& comparison, const std::vector<Suspect>& suspects,
                      Findings& findings) {
  const TimingTable& table = comparison.table();
  const bool are_few = has_few_nodes(suspects, comparison);
  for (const Suspect& suspect : suspects) {
    const std::uint32_t witness = witnesses_of(suspect, table).front();
    const PairTiming& pair = table.pairs[witness];
    const PeerGroup& group = comparison.group_of(witness);
    const double usual_MBps = pair.retests >= 2 ? group.bandwidth_MBps : group.usual_MBps;
    const bool is_node = suspect.culprit == Culprit::Node;
    if (pair.bandwidth_MBps > 0.75 * usual_MBps || (pair.retests == 0 && !(is_node && are_few)))
      continue;
    findings.push_back(make_note(
        FindingId::Congestion,
        fmt::format(
            "{} looks slow, and could be neither confirmed nor cleared",
            is_node || suspect.culprit == Culprit::Switch ? suspect.name : pair_name(table, pair)),
        {fmt::format("{}: {} MB/s; comparable pairs: {} MB/s", pair_name(table, pair),
                     readable_number(pair.bandwidth_MBps), readable_number(usual_MBps)),
         "the CPUs were too busy, or the time too short, to retest it"},
        "probe again with a larger budget, on nodes that are otherwise idle"));
    return true;
  }
  return false;
}

// True if one of them was not followed to its end.
bool note_open_stalls(const Comparison& comparison, Findings& findings) {
  const std::vector<OpenStall> open = open_stalls(comparison);
  if (open.empty()) return false;
  const std::vector<Endpoint>& ends = comparison.table().endpoints;
  Lines evidence;
  for (std::size_t i = 0; i < std::min<std::size_t>(open.size(), 3); ++i) {
    const Heartbeat& beat = *open[i].heartbeat;
    evidence.push_back(
        fmt::format("{} with {}: for up to {:.2f} s; then {} in {:.1f} s of light traffic",
                    ends[beat.src].host, ends[beat.dst].host, beat.worst_stall_seconds(),
                    counted(beat.stalls, "stall"), beat.seconds));
  }
  const bool is_unfinished = open.front().is_unfinished;
  findings.push_back(make_note(
      FindingId::Congestion,
      counted(open.size(), "pair") + (is_unfinished
                                          ? " stalled, and no one node or link was shown to be why"
                                          : " stalled, and then ran steadily"),
      std::move(evidence),
      is_unfinished
          ? "probe again with a larger budget; if it stays so, send this report to your site"
          : "if your job is slow too, probe again to see whether it stays in one place"));
  return is_unfinished;
}

// True if there is one.
bool note_fast_minority(const Comparison& comparison, Findings& findings) {
  for (const PeerGroup& group : comparison.groups()) {
    if (group.doubt != Doubt::FastMinority) continue;
    findings.push_back(make_note(
        FindingId::NothingToCompare,
        fmt::format("most nodes run at {} MB/s, and a few at {} MB/s",
                    readable_number(group.bandwidth_MBps), readable_number(group.rivals_MBps)),
        {"the table does not say whether the few have better hardware, or the rest a fault"},
        "set expect.bandwidth_MBps, or measure these nodes with `fabric-diag run`"));
    return true;
  }
  return false;
}

// True if there are any.
bool note_unread_columns(const TimingTable& table, Findings& findings) {
  if (table.unread_columns.empty()) return false;
  findings.push_back(make_note(
      FindingId::PartialCoverage, "numbers were not judged in " + join(table.unread_columns, ", "),
      {"a fault may show only there"},
      "remove such a column, or name it like latency_us or bandwidth (MB/s)"));
  return true;
}

void note_unused_map(const TimingTable& table, Findings& findings) {
  if (table.wiring.misfit.empty()) return;
  findings.push_back(
      make_note(FindingId::MapUnused, "no cable can be named, as the site's map was not used",
                {table.wiring.misfit}, "ask your site to run `fabric-diag map` again"));
}

// A fault of a star's centre slows all pairs alike.
void note_common_end(const Comparison& comparison, Findings& findings) {
  const TimingTable& table = comparison.table();
  if (comparison.node_count() <= 2 || table.pairs.empty()) return;
  for (const std::uint32_t end : {table.pairs[0].src, table.pairs[0].dst}) {
    const auto has_it = [&, node = comparison.node_of(end)](const PairTiming& pair) {
      return comparison.node_of(pair.src) == node || comparison.node_of(pair.dst) == node;
    };
    if (!std::all_of(table.pairs.begin(), table.pairs.end(), has_it)) continue;
    return findings.push_back(
        make_note(FindingId::NothingToCompare, "all pairs have one end in common",
                  {fmt::format("whatever holds {} back holds all pairs back alike",
                               table.endpoints[end].host)},
                  "measure a pair of other nodes too, or set expect.bandwidth_MBps"));
  }
}

}  // namespace

void note_doubts(const Comparison& comparison, const std::vector<Suspect>& unconfirmed,
                 TimingJudgement& judgement) {
  Findings& findings = judgement.findings;
  const bool lacks_retests = note_unconfirmed(comparison, unconfirmed, findings);
  const bool lacks_columns = note_unread_columns(comparison.table(), findings);
  const bool may_stall = note_open_stalls(comparison, findings);
  const bool has_lone_node = note_lone_nodes(comparison, findings);
  judgement.undecided = note_fast_minority(comparison, findings) || has_lone_node ||
                        lacks_retests || lacks_columns || may_stall;
  note_congestion(comparison, unconfirmed, findings);
  if (judgement.coverage.pairs_measured > 0) note_missing_comparison(comparison, findings);
  if (note_rare_kinds(comparison, findings)) judgement.undecided = true;
  note_common_end(comparison, findings);
  if (!has_lone_node) note_slow_crossing(comparison, findings);
  note_slow_unit(comparison, findings);
  note_unused_map(comparison.table(), findings);
  note_partial_coverage(comparison.table(), judgement.coverage, findings);
}

}  // namespace fabric_diag

#include "launch/campaign/campaign.hpp"

#include <fmt/core.h>

#include <utility>

#include "diagnose/timings/comparison.hpp"
#include "diagnose/timings/retests.hpp"
#include "launch/campaign/lanes.hpp"

namespace fabric_diag {
namespace {

constexpr double kScreeningWindowSeconds = 0.010;
constexpr double kRetestWindowSeconds = 0.020;
constexpr double kScreeningPatienceSeconds = 0.75;
constexpr double kRetestPatienceSeconds = 1.5;
// The rest of the budget is kept for retests.
constexpr double kScreeningShare = 0.7;
constexpr double kLeastRetestSeconds = 5;
// Every failure holds its whole round up, so a node that reaches nobody is soon left out.
constexpr std::size_t kFailuresToDefer = 3;
constexpr std::size_t kFailuresToGiveUp = 5;

// Ok when both sides completed.
PairStatus status_of(const Reply& one, const Reply& other) {
  const Progress reached = std::min(one.progress, other.progress);
  if (reached == Progress::Complete) return PairStatus::Ok;
  return reached == Progress::SmallMessages ? PairStatus::Stalled : PairStatus::Unreachable;
}

}  // namespace

Campaign::Campaign(std::vector<Endpoint> placement, Expectations expect, Reporter report)
    : placement_(std::move(placement)),
      expect_(std::move(expect)),
      report_(std::move(report)),
      lanes_(form_lanes(placement_)) {
  table_.screened = true;
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    for (const int rank : lanes_[lane]) {
      endpoint_of_rank_[rank] = table_.endpoints.size();
      table_.endpoints.push_back(placement_[rank]);
      // A node's ranks may differ in their distance from the adapter, so lanes are judged apart.
      if (lane > 0) table_.endpoints.back().kind += fmt::format("/{}", lane);
    }
    table_.pairs_total += lanes_[lane].size() * (lanes_[lane].size() - 1);
  }
  for (const int number : round_order(static_cast<int>(lanes_.at(0).size()))) {
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) rounds_.push_back({number, lane});
  }
  contacts_.resize(table_.endpoints.size());
}

std::vector<SameNodeTiming> Campaign::measure_same_node(Ranks& ranks, Deadline deadline) const {
  Order order = order_for(Pass::Screening);
  for (const std::vector<int>& local : ranks_by_node(placement_)) {
    if (local.size() >= 2) order.matches.push_back({local[0], local[1], true});
  }
  if (order.matches.empty()) return {};
  const auto replies = ranks.exchange(order, deadline);
  std::vector<SameNodeTiming> timings;
  for (const Match& match : order.matches) {
    const auto& first = replies[match.sender];
    const auto& second = replies[match.receiver];
    if (!first || !second) continue;
    timings.push_back(
        {placement_[match.sender].host,
         static_cast<float>(std::min(first->latency_us, second->latency_us)),
         static_cast<float>(std::max(first->bandwidth_MBps, second->bandwidth_MBps)),
         first->corrupt || second->corrupt ? PairStatus::Corrupt : status_of(*first, *second)});
  }
  return timings;
}

bool Campaign::measure(Ranks& ranks, Deadline deadline) {
  const double start = monotonic_seconds();
  const Deadline screening = deadline.or_in(kScreeningShare * deadline.seconds_left());
  screen(ranks, screening);
  make_up(ranks, screening);
  retest(ranks, deadline.or_in(std::max(kLeastRetestSeconds, 2 * (monotonic_seconds() - start))));
  return ranks.usable();
}

std::map<std::string, TrafficCount> Campaign::take_payloads() {
  return std::exchange(payloads_, {});
}

void Campaign::screen(Ranks& ranks, Deadline deadline) {
  while (next_round_ < rounds_.size() && ranks.usable() && !deadline.passed()) {
    report_(fmt::format("measured {} of {} pairs", table_.pairs.size(), table_.pairs_total));
    run_round(ranks, rounds_[next_round_++], deadline);
  }
}

bool Campaign::is_avoided(std::uint32_t endpoint, std::size_t after_failures) const {
  const Contacts& contacts = contacts_[endpoint];
  if (lost_.count(endpoint) != 0) return true;
  if (contacts.successes > 0) return false;
  // A failure with a peer that has reached nobody either may be that peer's fault.
  const auto own_failures =
      std::count_if(contacts.failed_with.begin(), contacts.failed_with.end(),
                    [&](std::uint32_t peer) { return contacts_[peer].successes > 0; });
  return static_cast<std::size_t>(own_failures) >= after_failures ||
         contacts.failed_with.size() >= kFailuresToGiveUp;
}

void Campaign::run_round(Ranks& ranks, const Round& round, Deadline deadline) {
  const std::vector<int>& lane = lanes_[round.lane];
  const int slots = static_cast<int>(lane.size());
  Order order = order_for(Pass::Screening);
  std::vector<Match> matches;
  for (int slot = 0; slot < slots; ++slot) {
    const int other = partner_in_round(slot, round.number, slots);
    if (other < slot) continue;
    const Match match{lane[slot], lane[other], true};
    const auto& failed = contacts_[endpoint_of_rank_[match.sender]].failed_with;
    const bool has_failed =
        std::find(failed.begin(), failed.end(), endpoint_of_rank_[match.receiver]) != failed.end();
    if (has_failed || is_avoided(endpoint_of_rank_[match.sender], kFailuresToDefer) ||
        is_avoided(endpoint_of_rank_[match.receiver], kFailuresToDefer)) {
      order.skip.push_back(match.sender);
      if (!has_failed) deferred_.push_back(match);
    } else {
      matches.push_back(match);
    }
  }
  if (std::is_sorted(lane.begin(), lane.end()) && lane.back() - lane.front() == slots - 1) {
    order.round = round.number;
    order.slots = slots;
    order.first_rank = lane.front();
  } else {
    order.matches = matches;
  }
  if (!matches.empty()) run(ranks, order, matches, Pass::Screening, deadline);
}

void Campaign::make_up(Ranks& ranks, Deadline deadline) {
  while (ranks.usable() && !deadline.passed()) {
    Order order = order_for(Pass::Screening);
    std::set<std::string> busy;
    for (const Match& match : std::exchange(deferred_, {})) {
      const std::string& sender = placement_[match.sender].host;
      const std::string& receiver = placement_[match.receiver].host;
      if (busy.count(sender) != 0 || busy.count(receiver) != 0 ||
          is_avoided(endpoint_of_rank_[match.sender], kFailuresToGiveUp) ||
          is_avoided(endpoint_of_rank_[match.receiver], kFailuresToGiveUp)) {
        deferred_.push_back(match);
      } else {
        busy.insert({sender, receiver});
        order.matches.push_back(match);
      }
    }
    if (order.matches.empty()) return;
    run(ranks, order, order.matches, Pass::Screening, deadline);
  }
}

void Campaign::retest(Ranks& ranks, Deadline deadline) {
  // Batches grow while their pairs turn out fine, and shrink when they may be slowing each other.
  for (std::size_t width = 4; ranks.usable() && !deadline.passed();) {
    const std::vector<std::uint32_t> batch = next_retests(table_, expect_, width, lost_);
    if (batch.empty()) return;
    report_("retesting what looks slow or unreachable");
    Order order = order_for(Pass::Retest);
    for (const std::uint32_t index : batch) {
      const PairTiming& pair = table_.pairs[index];
      order.matches.push_back({table_.endpoints[pair.src].rank, table_.endpoints[pair.dst].rank,
                               pair.bandwidth_MBps <= 0 || pair.status != PairStatus::Ok});
      order.expected_MBps = std::min<double>(order.expected_MBps, pair.bandwidth_MBps);
    }
    run(ranks, order, order.matches, Pass::Retest, deadline);
    if (batch.size() < width) continue;
    const Comparison comparison(table_, expect_);
    const auto cleared = std::count_if(batch.begin(), batch.end(), [&](std::uint32_t pair) {
      return comparison.grade(pair, Symptom::LowBandwidth) < Grade::Poor;
    });
    width = 4 * static_cast<std::size_t>(cleared) >= 3 * width
                ? width + width / 2
                : std::max<std::size_t>(2, width / 2);
  }
}

Order Campaign::order_for(Pass pass) const {
  Order order;
  order.window_seconds = pass == Pass::Retest ? kRetestWindowSeconds : kScreeningWindowSeconds;
  order.patience_seconds =
      pass == Pass::Retest ? kRetestPatienceSeconds : kScreeningPatienceSeconds;
  order.expected_MBps = usual_MBps_;
  return order;
}

void Campaign::run(Ranks& ranks, const Order& order, const std::vector<Match>& matches, Pass pass,
                   Deadline deadline) {
  const auto replies = ranks.exchange(order, deadline);
  std::vector<float> rates;
  for (const Match& match : matches) {
    const auto& sender = replies[match.sender];
    const auto& receiver = replies[match.receiver];
    // A rank that waited for a dead or frozen peer says nothing about the fabric.
    if (sender && receiver) {
      record(match, *sender, *receiver, pass);
      if (receiver->bandwidth_MBps > 0) rates.push_back(receiver->bandwidth_MBps);
    } else if (pass == Pass::Screening) {
      deferred_.push_back(match);
    }
  }
  if (pass == Pass::Screening && !rates.empty()) usual_MBps_ = quantile(rates, 0.5);
  for (const auto& [rank, endpoint] : endpoint_of_rank_) {
    if (replies[rank]) lost_.erase(endpoint);
    if (ranks.usable() && ranks.is_lost(rank)) lost_.insert(endpoint);
  }
}

void Campaign::record(const Match& match, const Reply& sender, const Reply& receiver, Pass pass) {
  const PairStatus status = status_of(sender, receiver);
  for (const auto& [rank, peer] :
       {std::pair(match.sender, match.receiver), std::pair(match.receiver, match.sender)}) {
    Contacts& contacts = contacts_[endpoint_of_rank_[rank]];
    if (status == PairStatus::Ok) {
      ++contacts.successes;
    } else {
      contacts.failed_with.push_back(endpoint_of_rank_[peer]);
    }
  }
  record_direction(match.sender, match.receiver, sender, receiver, status, pass);
  if (match.both_ways)
    record_direction(match.receiver, match.sender, receiver, sender, status, pass);
}

void Campaign::record_direction(int from, int to, const Reply& sender, const Reply& receiver,
                                PairStatus failure, Pass pass) {
  payloads_[placement_[from].host].sent += receiver.bytes_received;
  payloads_[placement_[to].host].received += receiver.bytes_received;

  const std::uint32_t src = endpoint_of_rank_[from];
  const std::uint32_t dst = endpoint_of_rank_[to];
  const auto [place, is_new] =
      pair_index_.try_emplace(std::uint64_t{src} << 32 | dst, table_.pairs.size());
  if (is_new) table_.pairs.push_back({src, dst});
  PairTiming& pair = table_.pairs[place->second];

  const auto bandwidth = static_cast<float>(receiver.bandwidth_MBps);
  const auto latency = static_cast<float>(sender.latency_us);
  const bool worked = pair.status == PairStatus::Ok || pair.status == PairStatus::Corrupt;
  if (bandwidth <= 0 && worked) {
    // A first failure, which needs its own retest.
    if (pair.status == PairStatus::Ok) pair = {src, dst, latency, 0, failure};
    if (pair.status != PairStatus::Corrupt) return;
  } else if (bandwidth > 0) {
    if (pair.status != PairStatus::Corrupt) {
      pair.status = receiver.corrupt ? PairStatus::Corrupt : PairStatus::Ok;
    }
    pair.bandwidth_MBps = std::max(pair.bandwidth_MBps, bandwidth);
    pair.latency_us = pair.latency_us > 0 ? std::min(pair.latency_us, latency) : latency;
  }
  if (pass == Pass::Retest) {
    pair.worst_retest_MBps =
        pair.worst_retest_MBps > 0 ? std::min(pair.worst_retest_MBps, bandwidth) : bandwidth;
    ++pair.retests;
  }
}

}  // namespace fabric_diag

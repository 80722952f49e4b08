#include "measure/pairs/pair_log.hpp"

namespace fabric_diag {

PairLog::PairLog(const std::vector<Endpoint>& placement, const Lanes& lanes)
    : endpoint_of_rank_(placement.size()) {
  table_.screened = true;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    for (const int rank : lanes[lane]) {
      endpoint_of_rank_[rank] = table_.endpoints.size();
      table_.endpoints.push_back(placement[rank]);
      // A node's ranks may differ in their distance from the adapter, so lanes are judged apart.
      if (lane > 0) table_.endpoints.back().kind += "/" + std::to_string(lane);
    }
    table_.pairs_total += lanes[lane].size() * (lanes[lane].size() - 1);
  }
  contacts_.resize(table_.endpoints.size());
}

std::uint32_t PairLog::pair_of(int sender, int receiver) {
  const std::uint32_t src = endpoint_of_rank_.at(sender);
  const std::uint32_t dst = endpoint_of_rank_.at(receiver);
  const auto [place, is_new] =
      pair_index_.try_emplace(std::uint64_t{src} << 32 | dst, table_.pairs.size());
  if (is_new) table_.pairs.push_back({src, dst});
  return place->second;
}

Match PairLog::match_of(std::uint32_t pair) const {
  return {table_.endpoints[table_.pairs[pair].src].rank,
          table_.endpoints[table_.pairs[pair].dst].rank};
}

StallLog::Ends PairLog::ends_of(const Match& match) const {
  return std::minmax(endpoint_of_rank_.at(match.sender), endpoint_of_rank_.at(match.receiver));
}

void PairLog::record(const Sample& sample, bool both_ways, std::array<std::uint8_t, 2> sharers) {
  const Match& match = sample.match;
  const auto [one, other] = ends_of(match);
  if (sample.is_complete()) {
    contacts_[one].succeeded = contacts_[other].succeeded = true;
    const auto earlier = waited_in_vain_.extract({one, other});
    if (table_.endpoints[one].host != table_.endpoints[other].host)
      stalls_.note_measurement({one, other}, sample, earlier ? earlier.mapped() : 0);
  } else {
    const double waited = stalls_in(sample).longest_seconds;
    if (waited > 0 || !sample.is_missed()) waited_in_vain_[{one, other}] = waited;
    if (sample.is_missed()) return;
    contacts_[one].failed_with.push_back(other);
    contacts_[other].failed_with.push_back(one);
  }
  record_direction(pair_of(match.sender, match.receiver), sample, sample.receiver, sharers[0]);
  if (both_ways)
    record_direction(pair_of(match.receiver, match.sender), sample, sample.sender, sharers[1]);
}

void PairLog::record_direction(std::uint32_t index, const Sample& sample, const Reading& receiver,
                               std::uint8_t sharers) {
  PairTiming& pair = table_.pairs[index];
  if (!sample.is_complete() && receiver.bandwidth_MBps <= 0) {
    // The first failure is the telling one: a stalled connection carries nothing afterwards.
    if (pair.status == PairStatus::Ok) pair = {pair.src, pair.dst, 0, 0, sample.status()};
    return;
  }
  if (pair.status != PairStatus::Corrupt) {
    pair.status = receiver.corrupt ? PairStatus::Corrupt : PairStatus::Ok;
  }
  if (receiver.bandwidth_MBps > 0 && doubted_.erase(index) != 0) pair.bandwidth_MBps = 0;
  if (receiver.bandwidth_MBps > 0 && (pair.bandwidth_MBps == 0 || sharers < pair.sharers))
    pair.sharers = sharers;
  pair.bandwidth_MBps = std::max(pair.bandwidth_MBps, static_cast<float>(receiver.bandwidth_MBps));
  pair.latency_us = least_measured(pair.latency_us, static_cast<float>(sample.sender.latency_us));
}

bool PairLog::has_failed(const Match& match) const {
  const std::vector<std::uint32_t>& failed =
      contacts_[endpoint_of_rank_.at(match.sender)].failed_with;
  return std::find(failed.begin(), failed.end(), endpoint_of_rank_.at(match.receiver)) !=
         failed.end();
}

bool PairLog::is_isolated(int rank, std::size_t after_failures) const {
  const Contacts& contacts = contacts_[endpoint_of_rank_.at(rank)];
  if (contacts.succeeded) return false;
  const std::size_t own_failures =
      std::count_if(contacts.failed_with.begin(), contacts.failed_with.end(),
                    [&](std::uint32_t peer) { return contacts_[peer].succeeded; });
  return own_failures >= after_failures || contacts.failed_with.size() >= kFailuresToGiveUp;
}

}  // namespace fabric_diag

#include "measure/pairs/stall_log.hpp"

#include <utility>

#include "diagnose/timings/comparison.hpp"

namespace fabric_diag {
namespace {

// A stream's pieces may come all at once, and a very slow link takes long for its largest packets.
// The stream's own length counts only so far, as a stall that spoils its rate lengthens it too.
double usual_wait_seconds(const Sample& sample) {
  constexpr double kBurstMegabytes = 0.2;
  double streaming = 0;
  for (const Reading* reading : {&sample.sender, &sample.receiver}) {
    if (reading->bandwidth_MBps <= 0) continue;
    streaming = std::max(streaming, 1e-6 * reading->received_bytes() / reading->bandwidth_MBps);
  }
  if (streaming == 0) return 0;
  return std::max(
      std::min(streaming, kTellingStallSeconds),
      kBurstMegabytes / std::max(sample.sender.bandwidth_MBps, sample.receiver.bandwidth_MBps));
}

}  // namespace

LongWaits stalls_in(const Sample& sample) {
  const double seconds =
      std::min(sample.sender.waits.seconds - sample.receiver.waits.absent_seconds,
               sample.receiver.waits.seconds - sample.sender.waits.absent_seconds);
  if (seconds < kShortestStallSeconds) return {};
  return {std::min(sample.sender.waits.count, sample.receiver.waits.count), seconds,
          std::min({sample.sender.waits.longest_seconds, sample.receiver.waits.longest_seconds,
                    seconds})};
}

Heartbeat& StallLog::heartbeat_of(Ends ends) {
  const auto [place, is_new] = places_.try_emplace(ends, table_.heartbeats.size());
  if (is_new) table_.heartbeats.push_back({ends.first, ends.second});
  return table_.heartbeats[place->second];
}

void StallLog::suspect(Ends ends, double wanted_seconds, double stall_seconds) {
  constexpr std::size_t kPeersForUrgency = 3;
  Heartbeat& beat = heartbeat_of(ends);
  if (beat.first_stall_seconds == 0 && stall_seconds >= kTellingStallSeconds) {
    for (const std::uint32_t end : {ends.first, ends.second})
      is_urgent_ = ++stalled_peers_[end] == kPeersForUrgency || is_urgent_;
  }
  beat.wanted_seconds = std::max(beat.wanted_seconds, static_cast<float>(wanted_seconds));
  beat.first_stall_seconds = std::max(beat.first_stall_seconds, static_cast<float>(stall_seconds));
}

void StallLog::note_measurement(Ends ends, const Sample& sample, double lost_seconds) {
  // Fewer are sent again whenever an acknowledgement is late.
  constexpr std::uint32_t kFewestResends = 3;
  const double waited = stalls_in(sample).longest_seconds;
  const double stall = std::max(lost_seconds, waited > usual_wait_seconds(sample) ? waited : 0);
  if (stall > 0) suspect(ends, kSteadySeconds, stall);
  if (sample.sender.resends + sample.receiver.resends >= kFewestResends)
    resends_[ends] += sample.sender.resends + sample.receiver.resends;
}

void StallLog::note_heartbeat(Ends ends, double seconds, const Sample& sample) {
  const LongWaits stalls = stalls_in(sample);
  const bool may_hide_a_stall =
      std::min(sample.sender.waits.longest_seconds, sample.receiver.waits.longest_seconds) >=
      kTellingStallSeconds;
  if (stalls.count == 0 && (may_hide_a_stall || !sample.is_complete())) return;
  Heartbeat& beat = heartbeat_of(ends);
  beat.seconds += static_cast<float>(std::max(seconds, stalls.seconds));
  beat.stalls += stalls.count;
  beat.stalled_seconds += static_cast<float>(stalls.seconds);
  beat.longest_seconds = std::max(beat.longest_seconds, static_cast<float>(stalls.longest_seconds));
  beat.resends += sample.sender.resends + sample.receiver.resends;
}

void StallLog::note_outages(const std::vector<Outage>& outages) {
  const auto first_on = [&](const std::string& host) -> std::uint32_t {
    return std::find_if(table_.endpoints.begin(), table_.endpoints.end(),
                        [&](const Endpoint& end) { return end.host == host; }) -
           table_.endpoints.begin();
  };
  for (const Outage& outage : outages) {
    const Ends ends = std::minmax({first_on(outage.from), first_on(outage.to)});
    // Its length is not noted: MPI may not use the interface that it was on.
    if (ends.second < table_.endpoints.size()) suspect(ends, kSteadySeconds);
  }
}

void StallLog::suspect_lossy_nodes() {
  // Loss that shows in a short stream shows in a few hundred beats.
  constexpr double kLossSeconds = kSteadySeconds / 4;
  if (resends_.empty()) return;
  std::vector<float> peers(table_.endpoints.size());
  for (const PairTiming& pair : table_.pairs) ++peers[pair.src];
  std::vector<float> shares(peers.size());
  std::map<std::uint32_t, std::pair<std::uint32_t, Ends>> worst;
  for (const auto& [ends, count] : resends_) {
    for (const std::uint32_t end : {ends.first, ends.second}) {
      shares[end] += 1 / peers[end];
      worst[end] = std::max(worst[end], {count, ends});
    }
  }
  std::vector<float> sorted = shares;
  if (quantile(sorted, 0.5) > 0.5) return;
  for (const auto& [end, pair] : worst) {
    if (shares[end] > 0.6) suspect(pair.second, kLossSeconds);
  }
}

bool StallLog::take_urgency() { return std::exchange(is_urgent_, false); }

}  // namespace fabric_diag

#include "diagnose/watch/device_trouble.hpp"

#include <utility>

namespace fabric_diag {
namespace {

// A healthy link has an error now and then, and among a thousand links some always do.
constexpr double kRememberedSamples = 6;
constexpr std::uint64_t kLeastErrors = 10;
constexpr std::size_t kLeastRises = 4;

}  // namespace

void DeviceTroubleFinder::take_errors(Device& device, Episode episode, const SampleRound& round,
                                      EpisodeLog& log) {
  std::deque<Rise>& rises = device.rises;
  rises.push_back({round.began, std::exchange(episode.change.errors, {})});
  while (round.ended - rises.front().began > kRememberedSamples * (round.ended - round.began))
    rises.pop_front();
  std::uint64_t most = 0;
  for (const Rise& rise : rises) {
    for (const auto& [name, count] : rise.errors)
      most = std::max(most, episode.change.errors[name] += count);
  }
  episode.began = rises.front().began;
  if (most >= kLeastErrors || rises.size() >= kLeastRises) log.note(std::move(episode), round);
}

void DeviceTroubleFinder::take(const SampleRound& round, const WatchTerms& terms, EpisodeLog& log) {
  for (std::size_t node = 0; node < round.nodes.size(); ++node) {
    if (!round.nodes[node]) continue;
    for (const DeviceChange& change : round.nodes[node]->links.changes) {
      Device& device = devices_[{node, change.device}];
      const auto episode_of = [&](EpisodeKind kind, double began) {
        Episode episode{kind, {terms.nodes[node]}, began};
        episode.change = change;
        return episode;
      };
      if (!change.errors.empty())
        take_errors(device, episode_of(EpisodeKind::Errors, 0), round, log);
      if (change.rate_Gbps > 0 && change.rate_Gbps < change.first_rate_Gbps && !change.is_down) {
        log.note(episode_of(EpisodeKind::RateFell, round.began), round);
      }
      // One that comes and goes may be caught while it is away.
      if (change.is_down && change.drops <= 1) {
        if (device.down_since)
          log.note(episode_of(EpisodeKind::PortDown, *device.down_since), round);
        device.down_since = device.down_since.value_or(round.began);
      } else if (change.drops > 0) {
        log.note(episode_of(EpisodeKind::LinkDropped, device.down_since.value_or(round.began)),
                 round);
      }
    }
  }
  for (auto& [place, device] : devices_) {
    const auto& [node, name] = place;
    if (!device.down_since || !round.nodes[node]) continue;
    const std::vector<DeviceChange>& changes = round.nodes[node]->links.changes;
    const auto is_still_down = [&name = name](const DeviceChange& one) {
      return one.device == name && one.is_down;
    };
    if (std::any_of(changes.begin(), changes.end(), is_still_down)) continue;
    const double since = *std::exchange(device.down_since, std::nullopt);
    // After longer, it has been named as down.
    if (round.began - since > 1.5 * (round.ended - round.began)) continue;
    Episode episode{EpisodeKind::LinkDropped, {terms.nodes[node]}, since};
    episode.change = {name, false, 1, 0, 0, {}};
    log.note(std::move(episode), round);
  }
}

}  // namespace fabric_diag

#include "measure/stress/routes.hpp"

#include <fmt/core.h>

#include <numeric>

#include "diagnose/timings/suspects.hpp"

namespace fabric_diag {
namespace {

double speed_of(const PairTiming& pair) {
  return pair.latency_us > 0 ? 1 / pair.latency_us : pair.bandwidth_MBps;
}

}  // namespace

Routes::Routes(const std::vector<Endpoint>& placement, const std::vector<Match>& standing)
    : placement_(placement) {
  std::map<std::string, int> nodes;
  for (const Endpoint& endpoint : placement) {
    site_.push_back(nodes.try_emplace(endpoint.host, nodes.size()).first->second);
  }
  const auto crosses = [&](const Match& one) { return site_[one.sender] != site_[one.receiver]; };
  if (standing.empty() ? nodes.size() == 1
                       : std::none_of(standing.begin(), standing.end(), crosses)) {
    std::iota(site_.begin(), site_.end(), 0);
  }

  table_.screened = true;
  for (const Match& match : standing) {
    if (crosses(match)) by_sites_[sites_of(match)].matches.push_back(match);
  }
  for (const auto& [sites, route] : by_sites_) {
    endpoint_of(route.matches.front().sender, route.matches.size());
    endpoint_of(route.matches.front().receiver, route.matches.size());
  }
  table_.pairs_total = 2 * by_sites_.size();
  if (!standing.empty()) return;
  for (const Endpoint& endpoint : placement) endpoint_of(endpoint.rank, 1);
  table_.pairs_total = table_.endpoints.size() * (table_.endpoints.size() - 1);
}

Routes::Sites Routes::sites_of(const Match& match) const {
  return std::minmax(site_[match.sender], site_[match.receiver]);
}

std::uint32_t Routes::endpoint_of(int rank, std::size_t streams) {
  const auto [place, is_new] =
      endpoints_.try_emplace({site_[rank], streams}, table_.endpoints.size());
  if (is_new) {
    Endpoint& endpoint = table_.endpoints.emplace_back(placement_[rank]);
    // One rank may not fill a link that several do, so routes are compared with their like.
    if (streams > 1) endpoint.kind += fmt::format("/x{}", streams);
  }
  return place->second;
}

std::uint32_t Routes::pair_of(const Match& match) {
  const Sites sites = sites_of(match);
  Route& route = by_sites_[sites];
  if (route.matches.empty()) route.matches.push_back(match);
  const Match& first = route.matches.front();
  if (!route.is_listed) {
    route.is_listed = true;
    route.first_pair = table_.pairs.size();
    const std::uint32_t src = endpoint_of(first.sender, route.matches.size());
    const std::uint32_t dst = endpoint_of(first.receiver, route.matches.size());
    table_.pairs.insert(table_.pairs.end(), {{src, dst}, {dst, src}});
    histories_.insert(histories_.end(), 2, {sites});
  }
  return route.first_pair + (site_[match.sender] == site_[first.sender] ? 0 : 1);
}

const std::vector<Match>& Routes::matches_of(std::uint32_t pair) const {
  return by_sites_.at(histories_[pair].sites).matches;
}

std::map<std::uint32_t, PairTiming> Routes::summed(const Samples& samples) {
  std::map<Sites, std::vector<const Sample*>> by_route;
  for (const Sample& sample : samples) {
    const Sites sites = sites_of(sample.match);
    if (sample.is_complete() && sites.first != sites.second) {
      by_route[sites].push_back(&sample);
    }
  }
  std::map<std::uint32_t, PairTiming> sums;
  for (const auto& [sites, parts] : by_route) {
    if (parts.size() < by_sites_[sites].matches.size()) continue;
    const std::uint32_t first = pair_of(parts.front()->match);
    for (const std::uint32_t index : {first, first ^ 1}) {
      const PairTiming& entry = table_.pairs[index];
      if (entry.status == PairStatus::Unreachable || entry.status == PairStatus::Stalled) continue;
      PairTiming& sum = sums[index] = {entry.src, entry.dst, 0, 0, entry.status};
      // Adding rates would flatter the route: a rank that ends late has the link to itself.
      double megabytes = 0;
      double seconds = 0;
      for (const Sample* part : parts) {
        const Reading& got = pair_of(part->match) == index ? part->receiver : part->sender;
        sum.latency_us = least_measured(sum.latency_us, part->sender.latency_us);
        if (got.bandwidth_MBps <= 0) continue;
        megabytes += 1e-6 * got.received_bytes();
        seconds = std::max(seconds, 1e-6 * got.received_bytes() / got.bandwidth_MBps);
      }
      if (seconds > 0) sum.bandwidth_MBps = static_cast<float>(megabytes / seconds);
    }
  }
  return sums;
}

void Routes::record_load(const Samples& samples, int message_bytes) {
  if (message_bytes < judged_bytes_ || samples.empty()) return;
  if (message_bytes > judged_bytes_) {
    for (std::uint32_t index = 0; index < table_.pairs.size(); ++index) {
      table_.pairs[index].bandwidth_MBps = 0;
      histories_[index].usual_speed = 0;
    }
    judged_bytes_ = message_bytes;
  }
  for (const auto& [index, now] : summed(samples)) {
    History& history = histories_[index];
    // A link that fades after an hour must not be saved by how well it began.
    const bool is_news =
        history.usual_speed == 0 || speed_of(now) < kPoorBandwidthShare * history.usual_speed;
    if (is_news && !history.is_confirmed) table_.pairs[index] = now;
    // Slowly, so that one bad pass does not hide a lasting fall that follows it.
    if (is_news) history.usual_speed *= 0.9;
    history.usual_speed = std::max(history.usual_speed, speed_of(now));
  }
}

std::vector<RetestResult> Routes::record_retest(const Samples& samples) {
  std::map<Sites, RetestResult> busiest;
  for (const Sample& sample : samples) {
    RetestResult& most = busiest[sites_of(sample.match)];
    most.pings_preempted = std::max(most.pings_preempted, sample.pings_preempted());
    most.stream_preempted = std::max(most.stream_preempted, sample.stream_preempted());
  }
  std::vector<RetestResult> results;
  for (const auto& [index, now] : summed(samples)) {
    if (histories_[index].is_confirmed) continue;
    PairTiming& pair = table_.pairs[index];
    pair.bandwidth_MBps = std::max(pair.bandwidth_MBps, now.bandwidth_MBps);
    pair.latency_us = least_measured(pair.latency_us, now.latency_us);
    RetestResult& result = results.emplace_back(busiest[histories_[index].sites]);
    result.pair = index;
    result.bandwidth_MBps = now.bandwidth_MBps;
  }
  return results;
}

void Routes::record_faults(const Samples& samples) {
  for (const Sample& sample : samples) {
    for (const std::uint32_t way : {0U, 1U}) {
      const Reading& got = way == 0 ? sample.receiver : sample.sender;
      const PairStatus status = got.corrupt ? PairStatus::Corrupt : sample.status();
      if (site_[sample.match.sender] == site_[sample.match.receiver]) {
        SameNodeTiming& local = same_node_[placement_[sample.match.sender].host];
        local.host = placement_[sample.match.sender].host;
        local.latency_us = least_measured(local.latency_us, sample.sender.latency_us);
        local.bandwidth_MBps = std::max<float>(local.bandwidth_MBps, got.bandwidth_MBps);
        if (status != PairStatus::Ok) local.status = status;
      } else if (status != PairStatus::Ok) {
        const std::uint32_t index = pair_of(sample.match) ^ way;
        PairTiming& pair = table_.pairs[index];
        if (pair.status == PairStatus::Corrupt || status == PairStatus::Corrupt) {
          pair.status = PairStatus::Corrupt;
        } else {
          pair = {pair.src, pair.dst, 0, 0, status, 1};
        }
      }
    }
  }
}

void Routes::keep_confirmed(const Expectations& expect) {
  const Comparison comparison(table_, expect);
  for (const Symptom symptom : {Symptom::LowBandwidth, Symptom::HighLatency}) {
    for (const Suspect& suspect : find_suspects(comparison, symptom)) {
      if (!fabric_diag::is_confirmed(suspect, comparison)) continue;
      for (const std::uint32_t pair : suspect.pairs) histories_[pair].is_confirmed = true;
    }
  }
}

std::vector<SameNodeTiming> Routes::same_node() const {
  std::vector<SameNodeTiming> timings;
  timings.reserve(same_node_.size());
  for (const auto& [host, timing] : same_node_) timings.push_back(timing);
  return timings;
}

}  // namespace fabric_diag

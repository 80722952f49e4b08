#include "report/heat_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>

#include "report/wording.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kHistogramBins = 60;

struct MapLines {
  std::vector<std::size_t> of_endpoint;
  std::unordered_map<std::string, std::size_t> of_host;  // empty when the lines are ranks
};

std::vector<std::size_t> in_switch_order(const std::vector<Endpoint>& endpoints) {
  std::vector<std::size_t> order(endpoints.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t first, std::size_t second) {
    const Endpoint& a = endpoints[first];
    const Endpoint& b = endpoints[second];
    if (a.switches != b.switches) {
      return std::lexicographical_compare(a.switches.begin(), a.switches.end(), b.switches.begin(),
                                          b.switches.end(), host_before);
    }
    if (a.unit.unit_name != b.unit.unit_name)
      return host_before(a.unit.unit_name, b.unit.unit_name);
    if (a.unit.position != b.unit.position) return a.unit.position < b.unit.position;
    return a.host == b.host ? a.rank < b.rank : host_before(a.host, b.host);
  });
  return order;
}

MapLines lay_out_lines(const std::vector<Endpoint>& endpoints, HeatMap& map) {
  std::set<std::string_view> hosts;
  for (const Endpoint& endpoint : endpoints) hosts.insert(endpoint.host);
  const bool by_rank = hosts.size() == 1;
  const std::size_t members = by_rank ? endpoints.size() : hosts.size();
  const std::size_t per_line = (members + kMostMapLines - 1) / kMostMapLines;
  map.pooled = per_line > 1;

  MapLines lines{std::vector<std::size_t>(endpoints.size()), {}};
  std::size_t placed = 0;
  for (const std::size_t index : in_switch_order(endpoints)) {
    const Endpoint& endpoint = endpoints[index];
    const std::size_t line = placed / per_line;
    lines.of_endpoint[index] = line;
    if (!by_rank) {
      const auto [known, is_new] = lines.of_host.try_emplace(endpoint.host, line);
      lines.of_endpoint[index] = known->second;
      if (!is_new) continue;
    }
    const std::string name = by_rank ? fmt::format("rank{}", endpoint.rank) : endpoint.host;
    if (placed % per_line == 0) {
      map.names.push_back(name);
    } else if (placed % per_line == per_line - 1 || placed == members - 1) {
      map.names.back() += " to " + name;
    }
    ++placed;
    const std::string& leaf =
        endpoint.switches.empty() ? endpoint.unit.unit_name : endpoint.switches.back();
    if (!by_rank && !leaf.empty() && (map.switches.empty() || map.switches.back().first != leaf)) {
      map.switches.emplace_back(leaf, line);
    }
  }
  return lines;
}

bool is_drawable(float value) { return value > 0 && std::isfinite(value); }

int value_code(const MapMeasure& measure, double value) {
  const double share = std::log(value / measure.best) / std::log(measure.worst / measure.best);
  return kBestCode + static_cast<int>(std::lround(share * (kWorstCode - kBestCode)));
}

int failure_code(PairStatus status) {
  if (status == PairStatus::Corrupt) return kCorruptCode;
  return status == PairStatus::Stalled ? kStalledCode : kUnreachableCode;
}

// The scale always reaches the strongest colour, so that a healthy spread looks as narrow as it is.
// False when there is no value to scale.
bool set_range(MapMeasure& measure, const TimingTable& table, float PairTiming::*field) {
  double lowest = HUGE_VAL;
  double highest = 0;
  for (const PairTiming& pair : table.pairs) {
    if (pair.status != PairStatus::Ok || !is_drawable(pair.*field)) continue;
    lowest = std::min<double>(lowest, pair.*field);
    highest = std::max<double>(highest, pair.*field);
  }
  if (measure.reference <= 0) measure.reference = highest > 0 ? std::sqrt(lowest * highest) : 1;
  constexpr double kMargin = 1.25;
  if (field == &PairTiming::bandwidth_MBps) {
    measure.best = std::max(highest, measure.reference * kMargin);
    measure.worst = std::min(lowest, measure.reference / measure.hot);
  } else {
    measure.best = std::min(lowest, measure.reference / kMargin);
    measure.worst = std::max(highest, measure.reference * measure.hot);
  }
  return highest > 0;
}

void fill_cells(MapMeasure& measure, const TimingTable& table, float PairTiming::*field,
                const MapLines& lines, std::size_t side) {
  measure.codes.assign(side * side, kUnmeasuredCode);
  measure.histogram.assign(kHistogramBins, 0);
  for (const PairTiming& pair : table.pairs) {
    int code = kUnmeasuredCode;
    if (pair.status != PairStatus::Ok) {
      code = failure_code(pair.status);
    } else if (is_drawable(pair.*field)) {
      code = value_code(measure, pair.*field);
      ++measure.histogram.at(static_cast<std::size_t>(code - kBestCode) * kHistogramBins /
                             kWorstCode);
    }
    std::uint16_t& cell =
        measure.codes[lines.of_endpoint.at(pair.src) * side + lines.of_endpoint.at(pair.dst)];
    cell = std::max(cell, static_cast<std::uint16_t>(code));
  }
}

void add_measures(const Report& report, const TimingTable& table, const MapLines& lines,
                  HeatMap& map) {
  MapMeasure bandwidth{
      "bandwidth", "Bandwidth", "MB/s", 1.12, 2.2, report.diagnosis.median_bandwidth_MBps,
      "median",    0,           0,      {},   {}};
  // Against its own median, a fabric that is slow all over would look calm.
  const double expected = report.evidence.step.config.expect.bandwidth_MBps.value_or(0);
  if (expected > bandwidth.reference) {
    bandwidth.reference = expected;
    bandwidth.reference_name = "expected";
  }
  // Latency varies more: crossing switches may double it on a healthy fabric.
  MapMeasure latency{"latency", "Latency", "us", 2,  8, report.diagnosis.median_latency_us,
                     "median",  0,         0,    {}, {}};
  const bool has_latency = set_range(latency, table, &PairTiming::latency_us);
  if (set_range(bandwidth, table, &PairTiming::bandwidth_MBps) || !has_latency) {
    fill_cells(bandwidth, table, &PairTiming::bandwidth_MBps, lines, map.names.size());
    map.measures.push_back(std::move(bandwidth));
  }
  if (has_latency) {
    fill_cells(latency, table, &PairTiming::latency_us, lines, map.names.size());
    map.measures.push_back(std::move(latency));
  }
}

// A finding lists a pair the same way whether one direction is bad or both are. The way back is
// marked too when it looks more like the bad direction than like the rest.
bool bad_both_ways(const HeatMap& map, std::size_t from, std::size_t to) {
  double furthest = 0;
  bool both = false;
  for (const MapMeasure& measure : map.measures) {
    const int normal = value_code(measure, measure.reference);
    const int there = measure.codes[from * map.names.size() + to];
    const int back = measure.codes[to * map.names.size() + from];
    if (there > kWorstCode) return back > kWorstCode;
    const double distance = static_cast<double>(there - normal) *
                            std::abs(std::log(measure.worst / measure.best)) /
                            std::log(measure.hot);
    if (distance > furthest) both = 2 * back > there + normal;
    furthest = std::max(furthest, distance);
  }
  return both;
}

void add_blame(const Findings& findings, const MapLines& lines, HeatMap& map) {
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::Note || finding.blames(Culprit::Cable)) continue;
    std::vector<std::pair<std::size_t, std::string>> named;
    for (const std::string& node : finding.nodes) {
      const auto found = lines.of_host.find(node);
      if (found != lines.of_host.end()) named.emplace_back(found->second, node);
    }
    const bool about_links = finding.layer == Layer::Device ||
                             finding.id == FindingId::UnreachableNode ||
                             finding.id == FindingId::RankLost;
    if (finding.blames(Culprit::Pair) && named.size() == 2) {
      const std::size_t from = named[0].first;
      const std::size_t to = named[1].first;
      map.blamed_cells.emplace_back(from, to);
      if (bad_both_ways(map, from, to)) map.blamed_cells.emplace_back(to, from);
    } else if (about_links && named.size() < lines.of_host.size()) {
      map.blamed_lines.insert(named.begin(), named.end());
    }
  }
}

}  // namespace

HeatMap heat_map(const Report& report) {
  HeatMap map;
  const auto& probe = report.evidence.probe;
  if (!probe || !has_timings(report.evidence)) return map;
  const MapLines lines = lay_out_lines(probe->timings.endpoints, map);
  add_measures(report, probe->timings, lines, map);
  add_blame(report.diagnosis.findings, lines, map);
  return map;
}

std::string encode_cells(const std::vector<std::uint16_t>& codes) {
  std::string text;
  text.reserve(2 * codes.size());
  for (const std::uint16_t code : codes) {
    text += static_cast<char>('?' + (code >> 6));
    text += static_cast<char>('?' + (code & 63));
  }
  return text;
}

}  // namespace fabric_diag

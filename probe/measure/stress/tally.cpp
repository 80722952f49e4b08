#include "measure/stress/tally.hpp"

#include <fmt/core.h>

#include <utility>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Unless it is verbose, a run with more pairs than this lists only its worst.
constexpr std::size_t kMostListedPairs = 500;

// The first column to the left, the last as it is, the others to the right.
std::string in_columns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    text += fmt::format("{:<{}}", row.front(), widths.front());
    for (std::size_t i = 1; i + 1 < row.size(); ++i) {
      text += fmt::format("  {:>{}}", row[i], widths[i]);
    }
    text += "  " + row.back() + "\n";
  }
  return text;
}

}  // namespace

void Tally::Series::add(float value) {
  least = count == 0 ? value : std::min(least, value);
  most = std::max(most, value);
  sum += value;
  ++count;
}

Tally::PairResults& Tally::results_of(const Match& match) {
  PairResults& results = pairs_[{match.sender, match.receiver}];
  results.by_size.resize(settings_.sizes.size());
  return results;
}

std::string Tally::pair_label(RankPair pair) const {
  return fmt::format("{}:{} {}:{}", placement_[pair.first].host, pair.first,
                     placement_[pair.second].host, pair.second);
}

void Tally::add_faults(const Samples& samples) {
  for (const Sample& sample : samples) {
    PairResults& results = results_of(sample.match);
    if (!sample.is_complete()) ++results.timeouts;
    if (results.status != PairStatus::Corrupt) results.status = sample.status();
    if (sample.receiver.corrupt || sample.sender.corrupt) results.status = PairStatus::Corrupt;
  }
}

std::string Tally::measurement_line(const Sample& sample) const {
  const Match& match = sample.match;
  if (settings_.csv) {
    return fmt::format("{}, {}, {}, {}, {:.2f}\n", placement_[match.sender].host, match.sender,
                       placement_[match.receiver].host, match.receiver, sample.sender.latency_us);
  }
  if (!settings_.verbose) return "";
  const std::string label = pair_label({match.sender, match.receiver});
  if (!settings_.floods) return fmt::format("  {}  {:.2f} us\n", label, sample.sender.latency_us);
  return fmt::format("  {}  {:.1f} MB/s there, {:.1f} MB/s back\n", label,
                     sample.receiver.bandwidth_MBps, sample.sender.bandwidth_MBps);
}

std::string Tally::add_step(const Samples& samples, int message_bytes) {
  const std::vector<int>& sizes = settings_.sizes;
  const auto size = std::find(sizes.begin(), sizes.end(), message_bytes) - sizes.begin();
  std::string text;
  for (const Sample& sample : samples) {
    if (!sample.is_complete()) continue;
    const float value = settings_.floods
                            ? sample.receiver.bandwidth_MBps + sample.sender.bandwidth_MBps
                            : sample.sender.latency_us;
    results_of(sample.match).by_size.at(size).add(value);
    unreported_.add(value);
    if (value == (settings_.floods ? unreported_.least : unreported_.most)) {
      slowest_ = {sample.match.sender, sample.match.receiver};
    }
    text += measurement_line(sample);
  }
  return settings_.floods ? text + summary_line(message_bytes) : text;
}

std::string Tally::end_pass() {
  std::string text = summary_line(settings_.sizes.back());
  ++pass_;
  return text;
}

std::string Tally::summary_line(int message_bytes) {
  const Series series = std::exchange(unreported_, {});
  if (series.count == 0 || settings_.csv) return "";
  const std::string start =
      fmt::format("pass {}, {} bytes, {}", pass_, message_bytes, counted(series.count, "pair"));
  if (!settings_.floods) {
    return fmt::format("{}: mean {:.2f} us, fastest {:.2f}, slowest {:.2f} ({})\n", start,
                       series.mean(), series.least, series.most, pair_label(slowest_));
  }
  return fmt::format("{}: {:.1f} MB/s in all, mean {:.1f}, slowest {:.1f} ({})\n", start,
                     series.sum, series.mean(), series.least, pair_label(slowest_));
}

std::vector<std::string> Tally::result_row(RankPair pair, const PairResults& results) const {
  std::vector<std::string> row{pair_label(pair)};
  const auto add = [&](const Series& series, double value) {
    row.push_back(series.count == 0 ? "-"
                                    : fmt::format("{:.{}f}", value, settings_.floods ? 1 : 2));
  };
  for (const Series& series : results.by_size) add(series, series.mean());
  const Series& last = results.by_size.back();
  if (!settings_.floods) add(last, last.least);
  add(last, settings_.floods ? last.least : last.most);
  const bool is_blank = results.status == PairStatus::Ok && results.by_size.front().count == 0;
  row.emplace_back(is_blank ? "unmeasured" : name_of(results.status));
  if (results.timeouts > 0) row.back() += " (" + counted(results.timeouts, "time-out") + ")";
  return row;
}

std::string Tally::results() const {
  if (settings_.csv || pairs_.empty()) return "";
  std::vector<const decltype(pairs_)::value_type*> listed;
  listed.reserve(pairs_.size());
  for (const auto& entry : pairs_) listed.push_back(&entry);
  std::string title = settings_.floods ? "Mean MB/s of both directions together, by message size"
                                       : "Microseconds for half a round trip";
  if (listed.size() > kMostListedPairs && !settings_.verbose) {
    const auto badness = [&](const auto* entry) {
      const Series& last = entry->second.by_size.back();
      return std::pair(entry->second.status != PairStatus::Ok,
                       settings_.floods ? -last.least : last.most);
    };
    std::partial_sort(listed.begin(), listed.begin() + kMostListedPairs, listed.end(),
                      [&](const auto* a, const auto* b) { return badness(a) > badness(b); });
    title +=
        fmt::format("; the worst {} of {} pairs (-v lists all)", kMostListedPairs, listed.size());
    listed.resize(kMostListedPairs);
  }

  std::vector<std::vector<std::string>> rows{{"pair"}};
  for (const int size : settings_.sizes)
    rows[0].push_back(settings_.floods ? std::to_string(size) : "mean");
  if (!settings_.floods) rows[0].emplace_back("best");
  rows[0].insert(rows[0].end(), {"worst", "status"});
  for (const auto* entry : listed) rows.push_back(result_row(entry->first, entry->second));
  return "\n" + title + "\n" + in_columns(rows);
}

}  // namespace fabric_diag

#include "diagnose/watch/charts.hpp"

#include <utility>

namespace fabric_diag {
namespace {

constexpr double kRecentSeconds = 300;
constexpr double kLeastRecentColumns = 10;

std::optional<ChartCell> cell_of(const std::optional<NodeSample>& sample) {
  if (!sample || sample->ranks == 0) return std::nullopt;
  const LinkSample& links = sample->links;
  std::uint64_t errors = 0;
  for (const PeerLoss& loss : links.losses) errors += loss.resent;
  for (const DeviceChange& change : links.changes) {
    errors += std::max<std::uint64_t>(change.drops, change.is_down ? 1 : 0);
    for (const auto& entry : change.errors) errors += entry.second;
  }
  return ChartCell{links.tcp_sent + links.tcp_received + links.rdma, 1.0 - sample->working,
                   static_cast<double>(errors)};
}

void keep_last(Chart& chart, std::size_t columns) {
  const std::size_t had = chart.cells.empty() ? 0 : cell_count(chart.cells.front());
  if (had <= columns) return;
  for (std::string& row : chart.cells) row.erase(0, (had - columns) * chart_code::kCellBytes);
  chart.began += static_cast<double>(had - columns) * chart.column_seconds;
}

}  // namespace

void ChartRecorder::CellSum::add(const std::optional<ChartCell>& cell) {
  if (!cell) return;
  sum = {sum.traffic + cell->traffic, sum.waiting + cell->waiting, sum.errors + cell->errors};
  ++count;
}

std::optional<ChartCell> ChartRecorder::CellSum::pooled() const {
  if (count == 0) return std::nullopt;
  return ChartCell{sum.traffic / count, sum.waiting / count, sum.errors};
}

ChartRecorder::ChartRecorder(std::size_t nodes, double interval_seconds)
    : whole_{0, interval_seconds, std::vector<std::string>(nodes)},
      recent_(whole_),
      recent_columns_(static_cast<std::size_t>(std::clamp<double>(
          kRecentSeconds / interval_seconds, kLeastRecentColumns, kMostColumns))),
      open_column_(nodes) {}

void ChartRecorder::halve() {
  for (std::string& row : whole_.cells) {
    std::string halved;
    for (std::size_t column = 0; column < cell_count(row); column += 2) {
      CellSum two;
      two.add(cell_at(row, column));
      two.add(cell_at(row, column + 1));
      append_cell(halved, two.pooled());
    }
    row = std::move(halved);
  }
  whole_.column_seconds *= 2;
  samples_per_column_ *= 2;
}

// Null for a time in which nothing was sampled.
void ChartRecorder::add_column(const SampleRound* round) {
  if (samples_ == kMostColumns * samples_per_column_) halve();
  const bool closes = ++samples_ % samples_per_column_ == 0;
  for (std::size_t node = 0; node < open_column_.size(); ++node) {
    const auto cell = round == nullptr ? std::nullopt : cell_of(round->nodes[node]);
    append_cell(recent_.cells[node], cell);
    open_column_[node].add(cell);
    if (closes) append_cell(whole_.cells[node], std::exchange(open_column_[node], {}).pooled());
  }
  if (samples_ % recent_columns_ == 0) keep_last(recent_, recent_columns_);
}

void ChartRecorder::take(const SampleRound& round) {
  if (samples_ == 0) whole_.began = recent_.began = round.began;
  const double due = std::round((round.ended - whole_.began) / recent_.column_seconds);
  while (static_cast<double>(samples_ + 1) < due) add_column(nullptr);
  add_column(&round);
}

Chart ChartRecorder::whole() const {
  Chart chart = whole_;
  if (samples_ % samples_per_column_ == 0) return chart;
  for (std::size_t node = 0; node < open_column_.size(); ++node)
    append_cell(chart.cells[node], open_column_[node].pooled());
  return chart;
}

Chart ChartRecorder::recent() const {
  Chart chart = recent_;
  keep_last(chart, recent_columns_);
  return chart;
}

}  // namespace fabric_diag

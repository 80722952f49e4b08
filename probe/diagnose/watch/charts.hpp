// The two charts of a timeline: the whole step, ever coarser, and its last minutes.
#pragma once

#include "model/chart_cell.hpp"
#include "model/timeline.hpp"

namespace fabric_diag {

class ChartRecorder {
 public:
  static constexpr std::size_t kMostColumns = 240;

  ChartRecorder(std::size_t nodes, double interval_seconds);

  void take(const SampleRound& round);
  Chart whole() const;
  Chart recent() const;

 private:
  // Of the samples that make one cell.
  struct CellSum {
    ChartCell sum;
    int count = 0;

    void add(const std::optional<ChartCell>& cell);
    std::optional<ChartCell> pooled() const;
  };

  void add_column(const SampleRound* round);
  void halve();

  Chart whole_;
  Chart recent_;  // up to twice as long as it is to be, so that it is cut seldom
  std::size_t recent_columns_;
  std::vector<CellSum> open_column_;
  std::size_t samples_ = 0;
  std::size_t samples_per_column_ = 1;
};

}  // namespace fabric_diag

// What a stress run prints: lines as it goes, and each pair's results at the end.
#pragma once

#include <map>
#include <string>

#include "measure/core/controller.hpp"
#include "measure/stress/settings.hpp"

namespace fabric_diag {

class Tally {
 public:
  Tally(const std::vector<Endpoint>& placement, const StressSettings& settings)
      : placement_(placement), settings_(settings) {}

  // These three return the text to print.
  std::string add_step(const Samples& samples, int message_bytes);
  std::string end_pass();
  std::string results() const;

  void add_faults(const Samples& samples);

 private:
  // Of MB/s in both directions together, or of microseconds.
  struct Series {
    void add(float value);
    double mean() const { return sum / static_cast<double>(count); }
    double sum = 0;
    std::uint64_t count = 0;
    float least = 0;
    float most = 0;
  };
  struct PairResults {
    std::vector<Series> by_size;
    int timeouts = 0;
    PairStatus status = PairStatus::Ok;
  };
  using RankPair = std::pair<int, int>;

  PairResults& results_of(const Match& match);
  std::string pair_label(RankPair pair) const;
  std::string measurement_line(const Sample& sample) const;
  std::string summary_line(int message_bytes);
  std::vector<std::string> result_row(RankPair pair, const PairResults& results) const;

  const std::vector<Endpoint>& placement_;
  const StressSettings& settings_;
  std::map<RankPair, PairResults> pairs_;
  int pass_ = 1;
  Series unreported_;  // since the last summary line
  RankPair slowest_;
};

}  // namespace fabric_diag

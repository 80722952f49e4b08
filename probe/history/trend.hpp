// A part's figures over time, in bounded space: the last jobs' one by one, and before those the
// mean of each week, or of each day for a fabric.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/history.hpp"

namespace fabric_diag::history {

// Stored as it is, so its layout belongs to the schema.
struct Sample {
  std::uint32_t time = 0;
  std::uint32_t owner = 0;
  std::uint32_t setup = 0;  // of a mean: that of most of its jobs
  float MBps = 0;
  float share = 0;          // what is watched for a drop
  std::uint16_t jobs = 0;   // of a mean; 0 for one job's own
  std::uint16_t votes = 0;  // by which `setup` leads
};

class Trend {
 public:
  Trend(PartKind kind, std::string_view bytes);
  std::string bytes() const;

  // No user can fill the trend, however many jobs they claim.
  void add(const Sample& sample);
  // In order of time.
  std::vector<Sample> samples() const;
  const std::vector<Sample>& latest() const { return latest_; }
  // Empty unless it has fallen, by more than its noise, and has stayed down.
  Drop drop() const;

 private:
  void fold(const Sample& sample, bool is_users_surplus);

  bool is_of_fabric_;
  std::vector<Sample> means_;
  std::vector<Sample> latest_;
};

// What a sound job gets: the median over users of each one's upper quartile. 0 without samples.
double usual_MBps(std::vector<Sample> samples);

// The upper of two; 0 for none.
double median_of(std::vector<double> values);

}  // namespace fabric_diag::history

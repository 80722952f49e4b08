// Judges pair timings.
#pragma once

#include "model/diagnosis.hpp"

namespace fabric_diag {

struct TimingJudgement {
  Findings findings;
  Coverage coverage;
  float median_latency_us = 0;
  float median_bandwidth_MBps = 0;
};

TimingJudgement judge_timings(const TimingTable& table, const Expectations& expect);

}  // namespace fabric_diag

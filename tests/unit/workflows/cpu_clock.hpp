#pragma once

namespace fabric_diag {

// While one exists, this thread's monotonic clock counts only its CPU time, so that other work on
// the machine cannot use up a probe's deadlines.
class CpuClock {
 public:
  CpuClock();
  CpuClock(const CpuClock& /*other*/) : CpuClock() {}
  CpuClock& operator=(const CpuClock&) = default;
  ~CpuClock();
};

}  // namespace fabric_diag

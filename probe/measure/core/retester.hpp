// Measures again what looks slow or cut, until it is confirmed or cleared.
#pragma once

#include <functional>
#include <map>

#include "diagnose/timings/retests.hpp"
#include "support/deadline.hpp"

namespace fabric_diag {

// What one retest gave for one pair of the table.
struct RetestResult {
  std::uint32_t pair = 0;
  double bandwidth_MBps = 0;
  // As in a Sample.
  double pings_preempted = 0;
  double stream_preempted = 0;
  double stream_busy = 0;   // of the busier rank, as in a Reading
  bool was_absent = false;  // a rank was, for much of the time that its peer waited
};

// The probe or `stress`, which each have their own experiments and way to fill the table.
class Retestable {
 public:
  virtual ~Retestable() = default;

  virtual TimingTable& retested_table() = 0;
  virtual bool goes_on() const = 0;
  virtual bool can_retest(std::uint32_t pair) const = 0;
  // Enters the figures in the table. It returns nothing for a pair that was missed, and may add
  // the other directions.
  virtual std::vector<RetestResult> retest(const Retests& batch, bool is_long,
                                           Deadline deadline) = 0;
};

class Retester {
 public:
  Retester(Retestable& subject, Expectations expect)
      : subject_(subject), expect_(std::move(expect)) {}

  // No new suspect is taken up after `seconds`.
  void run(double seconds, Deadline end);

 private:
  struct Attempts {
    int wasted = 0;  // retests that did not count
    double last_MBps = 0;
    bool was_disturbed = false;  // the last of them, by a lack of CPU
  };
  struct SoundStream {
    double preempted = 0;
    float share_of_normal = 0;
  };

  bool renews_wasted_attempts();
  bool is_credible(const Comparison& comparison, Symptom symptom, const RetestResult& result,
                   double last_MBps);
  // Returns how many of the batch's pairs turned out fine.
  std::size_t count(const Comparison& comparison, const Retests& batch,
                    const std::vector<RetestResult>& results);

  Retestable& subject_;
  Expectations expect_;
  std::map<std::uint32_t, Attempts> attempts_;
  std::vector<SoundStream> sound_streams_;
  int renewals_left_ = 8;
};

}  // namespace fabric_diag

// The probe's results under one changed setting at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/fields.hpp"
#include "model/team_tests.hpp"
#include "model/variables.hpp"

namespace fabric_diag {

enum class TrialStatus { Ok, Partial, Hung, Failed, NotRun };
FD_NAMES(TrialStatus, "ok", "partial", "hung", "failed", "not-run")

// Of a figure against the baseline's.
enum class Shift { Unknown, WithinNoise, Better, Worse };
FD_NAMES(Shift, "unknown", "within-noise", "better", "worse")

struct SweepFigure {
  std::vector<double> runs;  // each the median over the pairs
  std::optional<double> value;
  std::optional<double> change_percent;
  Shift shift = Shift::Unknown;
  FD_FIELDS(runs, value, change_percent, shift)
};

struct SweptCollective {
  CollectiveCall call = CollectiveCall::Barrier;
  int bytes = 0;
  SweepFigure time_us;
  std::optional<double> noise_percent;  // of the baseline's
  FD_FIELDS(call, bytes, time_us, noise_percent)
};

struct Trial {
  Variables settings;  // an empty value unsets the variable; none for the baseline
  TrialStatus status = TrialStatus::NotRun;
  std::string problem;
  std::string transport;
  std::vector<std::string> devices;
  std::string step;  // whose report has its first run; "" if it has none
  SweepFigure latency_us;
  SweepFigure bandwidth_MBps;
  std::vector<SweptCollective> collectives;
  FD_FIELDS(settings, status, problem, transport, devices, step, latency_us, bandwidth_MBps,
            collectives)
};

struct Sweep {
  std::string mpi;
  std::size_t nodes = 0;
  // How far one more run of the baseline could be from the others by chance.
  std::optional<double> latency_noise_percent;
  std::optional<double> bandwidth_noise_percent;
  Trial baseline;
  std::vector<Trial> trials;
  FD_FIELDS(mpi, nodes, latency_noise_percent, bandwidth_noise_percent, baseline, trials)
};

}  // namespace fabric_diag

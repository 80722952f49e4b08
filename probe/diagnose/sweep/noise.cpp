#include "diagnose/sweep/noise.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace fabric_diag {
namespace {

// A few runs can agree by luck more closely than the probe can measure.
constexpr double kLeastNoisePercent = 1;

// Student's t for a two-sided 95% interval, from two degrees of freedom. More keep the last.
constexpr std::array kStudentT = {4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228};

// Timings vary by factors, so all the arithmetic is on their logarithms.
double mean_logarithm(const std::vector<double>& runs) {
  double sum = 0;
  for (const double run : runs) sum += std::log(run);
  return sum / static_cast<double>(runs.size());
}

// The prediction interval for one more run.
std::optional<double> noise_percent_of(const std::vector<double>& runs) {
  if (runs.size() < kLeastBaselineRuns) return std::nullopt;
  const double mean = mean_logarithm(runs);
  const auto count = static_cast<double>(runs.size());
  double squares = 0;
  for (const double run : runs) squares += std::pow(std::log(run) - mean, 2);
  const double t = kStudentT[std::min(runs.size() - kLeastBaselineRuns, kStudentT.size() - 1)];
  const double spread = t * std::sqrt(squares / (count - 1) * (1 + 1 / count));
  return std::max(kLeastNoisePercent, 100 * std::expm1(spread));
}

void average_runs(SweepFigure& figure) {
  if (!figure.runs.empty()) figure.value = std::exp(mean_logarithm(figure.runs));
}

void judge_figure(SweepFigure& figure, const SweepFigure& baseline,
                  std::optional<double> noise_percent, Shift when_higher) {
  average_runs(figure);
  figure.shift = Shift::Unknown;
  if (!figure.value || !baseline.value) return;
  figure.change_percent = 100 * (*figure.value / *baseline.value - 1);
  if (!noise_percent) return;
  const double factor = 1 + *noise_percent / 100;
  const auto [lowest, highest] = std::minmax_element(figure.runs.begin(), figure.runs.end());
  const bool higher = *lowest > *baseline.value * factor;
  const bool lower = *highest < *baseline.value / factor;
  if (!higher && !lower) {
    figure.shift = Shift::WithinNoise;
  } else if (figure.runs.size() > 1) {
    figure.shift = higher == (when_higher == Shift::Better) ? Shift::Better : Shift::Worse;
  }
}

void judge_swept_collective(SweptCollective& own, const Trial& baseline) {
  average_runs(own.time_us);
  for (const SweptCollective& usual : baseline.collectives) {
    if (usual.call != own.call || usual.bytes != own.bytes) continue;
    own.noise_percent = usual.noise_percent;
    judge_figure(own.time_us, usual.time_us, usual.noise_percent, Shift::Worse);
  }
}

}  // namespace

void judge_sweep(Sweep& sweep) {
  Trial& baseline = sweep.baseline;
  average_runs(baseline.latency_us);
  average_runs(baseline.bandwidth_MBps);
  sweep.latency_noise_percent = noise_percent_of(baseline.latency_us.runs);
  sweep.bandwidth_noise_percent = noise_percent_of(baseline.bandwidth_MBps.runs);
  for (SweptCollective& collective : baseline.collectives) {
    average_runs(collective.time_us);
    collective.noise_percent = noise_percent_of(collective.time_us.runs);
  }
  for (Trial& trial : sweep.trials) {
    for (SweptCollective& collective : trial.collectives)
      judge_swept_collective(collective, baseline);
    judge_figure(trial.latency_us, baseline.latency_us, sweep.latency_noise_percent, Shift::Worse);
    judge_figure(trial.bandwidth_MBps, baseline.bandwidth_MBps, sweep.bandwidth_noise_percent,
                 Shift::Better);
  }
}

bool needs_second_run(const Sweep& sweep, const Trial& trial) {
  const auto is_open = [](const SweepFigure& figure, std::optional<double> noise_percent) {
    return noise_percent && figure.runs.size() == 1 && figure.shift == Shift::Unknown;
  };
  for (const SweptCollective& collective : trial.collectives) {
    if (is_open(collective.time_us, collective.noise_percent)) return true;
  }
  return is_open(trial.latency_us, sweep.latency_noise_percent) ||
         is_open(trial.bandwidth_MBps, sweep.bandwidth_noise_percent);
}

}  // namespace fabric_diag

#include "report/compare/sweep_table.hpp"

#include <fmt/core.h>

#include <array>

#include "report/printable.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using SweepRow = std::array<std::string, 6>;

std::vector<std::string> assignments_of(const Trial& trial) {
  std::vector<std::string> words;
  for (const auto& [name, value] : trial.settings) {
    words.push_back(name + "=" + (value.empty() ? "" : shell_quote(value)));
  }
  return words.empty() ? std::vector<std::string>{"baseline"} : words;
}

std::string figure_cell(const SweepFigure& figure, std::string_view unit) {
  if (!figure.value) return "-";
  return fmt::format("{} {}{}", readable_number(*figure.value), unit,
                     figure.change_percent ? fmt::format(" {:+.0f}%", *figure.change_percent) : "");
}

std::string shift_phrase(std::string_view name, Shift shift) {
  const bool moved = shift == Shift::Better || shift == Shift::Worse;
  return moved ? fmt::format("{} {}", name, name_of(shift)) : "";
}

std::string result_cell(const Trial& trial) {
  if (trial.status != TrialStatus::Ok) return std::string(name_of(trial.status));
  if (trial.settings.empty()) return counted(trial.latency_us.runs.size(), "run");
  const Shift latency = trial.latency_us.shift;
  const Shift bandwidth = trial.bandwidth_MBps.shift;
  if (latency == Shift::WithinNoise && bandwidth == Shift::WithinNoise) return "within noise";
  const std::string moved =
      join_filled({shift_phrase("latency", latency), shift_phrase("bandwidth", bandwidth)}, ", ");
  return moved.empty() ? "not compared" : moved;
}

// One for each of its variables.
void add_sweep_rows(const Trial& trial, std::vector<SweepRow>& rows) {
  const std::size_t first = rows.size();
  for (const std::string& word : assignments_of(trial))
    rows.emplace_back()[1] = printable_line(word);
  rows[first] = {trial.step,
                 rows[first][1],
                 trial.transport.empty() ? "-" : printable_line(trial.transport),
                 figure_cell(trial.latency_us, "us"),
                 figure_cell(trial.bandwidth_MBps, "MB/s"),
                 result_cell(trial)};
}

std::string aligned_rows(const std::vector<SweepRow>& rows) {
  constexpr std::size_t kWidestColumn = 48;
  std::array<std::size_t, std::tuple_size_v<SweepRow>> widths{};
  for (const SweepRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(row[i].size(), kWidestColumn));
    }
  }
  std::string text;
  for (const SweepRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:<{}}  ", row[i], widths[i]);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string noise_line(const Sweep& sweep) {
  if (sweep.trials.empty()) {
    return "No other transport or device is known to be on every node. Name the settings to try.\n";
  }
  if (!sweep.latency_noise_percent || !sweep.bandwidth_noise_percent) {
    return "The baseline has too few good runs to tell a difference from noise.\n";
  }
  return fmt::format("Noise, from the baseline's runs: {:.0f}% in latency, {:.0f}% in bandwidth.\n",
                     *sweep.latency_noise_percent, *sweep.bandwidth_noise_percent);
}

}  // namespace

std::string trial_label(const Trial& trial) { return join(assignments_of(trial), " "); }

std::string render_sweep(const Sweep& sweep, const std::string& folder) {
  std::vector<SweepRow> rows{
      {"step", "setting", "transport seen", "latency", "bandwidth", "result"}};
  std::string problems;
  const auto add = [&](const Trial& trial) {
    add_sweep_rows(trial, rows);
    if (trial.problem.empty()) return;
    problems += printable_line(fmt::format("Step {}: {}", trial.step, trial.problem)) + "\n";
  };
  add(sweep.baseline);
  for (const Trial& trial : sweep.trials) add(trial);
  return fmt::format("Sweep on {}{}\n\n{}\n{}{}Reports: {}/step-STEP\n",
                     counted(sweep.nodes, "node"), framed(" (", printable_line(sweep.mpi), ")"),
                     aligned_rows(rows), problems, noise_line(sweep), printable_line(folder));
}

}  // namespace fabric_diag

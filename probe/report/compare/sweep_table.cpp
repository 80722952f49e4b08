#include "report/compare/sweep_table.hpp"

#include <fmt/core.h>

#include "report/printable.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using SweepRow = std::vector<std::string>;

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

// A figure that the table compares.
struct SweepColumn {
  std::string name;
  std::string_view unit;
  SweepFigure figure;
  std::optional<double> noise_percent;
};

// The collectives if the baseline has any, and else the pairs.
std::vector<SweepColumn> columns_of(const Sweep& sweep, const Trial& trial) {
  if (sweep.baseline.collectives.empty()) {
    return {{"latency", "us", trial.latency_us, sweep.latency_noise_percent},
            {"bandwidth", "MB/s", trial.bandwidth_MBps, sweep.bandwidth_noise_percent}};
  }
  std::vector<SweepColumn> columns;
  for (const SweptCollective& usual : sweep.baseline.collectives) {
    columns.push_back({collective_text(usual.call, usual.bytes), "us", {}, usual.noise_percent});
    for (const SweptCollective& own : trial.collectives) {
      if (own.call == usual.call && own.bytes == usual.bytes) columns.back().figure = own.time_us;
    }
  }
  return columns;
}

std::string result_cell(const Trial& trial, const std::vector<SweepColumn>& columns) {
  if (trial.status != TrialStatus::Ok) return std::string(name_of(trial.status));
  if (trial.settings.empty()) return counted(trial.latency_us.runs.size(), "run");
  bool is_within_noise = true;
  Lines shifts;
  for (const SweepColumn& column : columns) {
    is_within_noise = is_within_noise && column.figure.shift == Shift::WithinNoise;
    shifts.push_back(shift_phrase(column.name, column.figure.shift));
  }
  if (is_within_noise) return "within noise";
  const std::string moved = join_filled(shifts, ", ");
  return moved.empty() ? "not compared" : moved;
}

// One for each of its variables.
void add_sweep_rows(const Sweep& sweep, const Trial& trial, std::vector<SweepRow>& rows) {
  const std::size_t first = rows.size();
  for (const std::string& word : assignments_of(trial)) rows.push_back({"", printable_line(word)});
  SweepRow& row = rows[first];
  row[0] = trial.step;
  row.push_back(trial.transport.empty() ? "-" : printable_line(trial.transport));
  const std::vector<SweepColumn> columns = columns_of(sweep, trial);
  for (const SweepColumn& column : columns) row.push_back(figure_cell(column.figure, column.unit));
  row.push_back(result_cell(trial, columns));
}

std::string aligned_rows(const std::vector<SweepRow>& rows) {
  constexpr std::size_t kWidestColumn = 48;
  std::vector<std::size_t> widths(rows.front().size());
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
  Lines noises;
  for (const SweepColumn& column : columns_of(sweep, sweep.baseline)) {
    if (!column.noise_percent)
      return "The baseline has too few good runs to tell a difference from noise.\n";
    noises.push_back(fmt::format("{:.0f}% in {}", *column.noise_percent, column.name));
  }
  return fmt::format("Noise, from the baseline's runs: {}.\n", join(noises, ", "));
}

}  // namespace

std::string trial_label(const Trial& trial) { return join(assignments_of(trial), " "); }

std::string render_sweep(const Sweep& sweep, const std::string& folder) {
  std::vector<SweepRow> rows{{"step", "setting", "transport seen"}};
  for (const SweepColumn& column : columns_of(sweep, sweep.baseline))
    rows[0].push_back(column.name);
  rows[0].emplace_back("result");
  std::string problems;
  const auto add = [&](const Trial& trial) {
    add_sweep_rows(sweep, trial, rows);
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

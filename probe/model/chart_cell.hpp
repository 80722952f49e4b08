// One node in one column of a Chart, stored as three printable characters.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

namespace fabric_diag {

struct ChartCell {
  double traffic = 0;  // bytes a second, both ways; kept to within 12%
  double waiting = 0;  // the share of the ranks' time in which they did not compute
  double errors = 0;   // counted by devices, with lost packets and links
};

namespace chart_code {

inline constexpr std::size_t kCellBytes = 3;
inline constexpr char kUnseen = ' ';
inline constexpr char kZero = '#';
inline constexpr double kHighestLevel = '~' - kZero;
inline constexpr double kLevelsPerDoubling = 3;
inline constexpr double kLeastTraffic = 1000;
inline constexpr double kWaitingLevels = 50;

inline char of_level(double level) {
  return static_cast<char>(kZero + std::lround(std::clamp(level, 0.0, kHighestLevel)));
}
inline char of_amount(double amount) {
  return of_level(amount > 0 ? 1 + kLevelsPerDoubling * std::log2(std::max(amount, 1.0)) : 0);
}
inline double amount_in(char code) {
  return code <= kZero ? 0 : std::exp2((code - kZero - 1) / kLevelsPerDoubling);
}

}  // namespace chart_code

inline std::size_t cell_count(const std::string& row) {
  return row.size() / chart_code::kCellBytes;
}

inline void append_cell(std::string& row, const std::optional<ChartCell>& cell) {
  using namespace chart_code;
  if (!cell) {
    row.append(kCellBytes, kUnseen);
    return;
  }
  row += {of_amount(cell->traffic / kLeastTraffic), of_level(cell->waiting * kWaitingLevels),
          of_amount(cell->errors)};
}

// Empty where the node was not seen.
inline std::optional<ChartCell> cell_at(const std::string& row, std::size_t column) {
  using namespace chart_code;
  if (column >= cell_count(row) || row[column * kCellBytes] == kUnseen) return std::nullopt;
  const char* const code = &row[column * kCellBytes];
  return ChartCell{amount_in(code[0]) * kLeastTraffic,
                   std::clamp((code[1] - kZero) / kWaitingLevels, 0.0, 1.0), amount_in(code[2])};
}

}  // namespace fabric_diag

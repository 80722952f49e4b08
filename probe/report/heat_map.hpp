// The pair table, made small enough for a page: at most kMostMapLines squared cells of two
// characters for each measure, whatever the number of nodes. page/scale.js reads it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/diagnosis.hpp"

namespace fabric_diag {

inline constexpr std::size_t kMostMapLines = 1024;

// A cell holds the worst of its pairs, and a higher code is worse. Values are spread
// logarithmically from kBestCode to kWorstCode.
inline constexpr int kUnmeasuredCode = 0;
inline constexpr int kBestCode = 1;
inline constexpr int kWorstCode = 4092;
inline constexpr int kCorruptCode = 4093;
inline constexpr int kStalledCode = 4094;
inline constexpr int kUnreachableCode = 4095;

struct MapMeasure {
  std::string id;
  std::string title;
  std::string unit;
  double calm = 1;  // up to this many times worse than the reference looks normal
  double hot = 1;   // this many times worse has the strongest colour
  double reference = 0;
  std::string reference_name;
  double best = 0;
  double worst = 0;
  std::vector<std::uint16_t> codes;  // row by row; rows send
  std::vector<std::uint64_t> histogram;
};

// A line is a row and the column of the same number: a node, a rank of the only node, or, in a
// very large job, several neighbouring nodes.
struct HeatMap {
  std::vector<std::string> names;  // of the lines, in the order of their switches
  bool pooled = false;
  std::vector<std::pair<std::string, std::size_t>> switches;  // name, first line
  std::map<std::size_t, std::string> blamed_lines;            // with the node that is blamed there
  std::vector<std::pair<std::size_t, std::size_t>> blamed_cells;
  std::vector<MapMeasure> measures;  // none when there are no timings
};

HeatMap heat_map(const Report& report);

// Six bits a character, from '?' to '~': none of them can end a script element.
std::string encode_cells(const std::vector<std::uint16_t>& codes);

}  // namespace fabric_diag

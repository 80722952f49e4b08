// Which cell of a row holds what.
#pragma once

#include <array>
#include <optional>

#include "store/tables/cells.hpp"

namespace fabric_diag {

// Each is a cell's index, or -1.
struct EndColumns {
  int host = -1;
  int rank = -1;
  int switches = -1;
  int kind = -1;
  int name() const { return host >= 0 ? host : rank; }
};

struct Columns {
  std::array<EndColumns, 2> ends;  // the sender's, the receiver's
  int latency = -1;
  int bandwidth = -1;
  int status = -1;
  int retests = -1;
  int worst_retest = -1;
  int sharers = -1;
  int message_size = -1;
  std::vector<std::pair<int, std::string>> unknown;  // with their names: they may hold a measure
  double us_per_unit = 1;
  double MBps_per_unit = 1;
  std::size_t count = 0;
  std::string problem;  // what makes this header unusable

  bool reads_like(const Columns& other) const;
  bool is_row(const Cells& cells) const {
    const auto has_number = [&](int column) {
      const std::string_view cell = cell_at(cells, column);
      return !cell.empty() && cell[0] >= '0' && cell[0] <= '9';
    };
    return !cell_at(cells, ends[0].name()).empty() && !cell_at(cells, ends[1].name()).empty() &&
           (has_number(latency) || has_number(bandwidth) || has_number(ends[0].rank));
  }
};

// Empty unless the cells name a sender, a receiver, and a latency or a bandwidth.
std::optional<Columns> columns_named_by(const Cells& header, char separator);

// For a header that calls the sender and the receiver by unknown names; `shown` has their places.
Columns measures_named_by(const Cells& header, const Columns& shown);

// For a table without a header. Empty unless the row has one of the known shapes.
std::optional<Columns> columns_shown_by(const Cells& row);

// If the cells are a row of units or of dashes, as may follow a header, applies them and returns
// true.
bool take_units(const Cells& cells, Columns& columns);

}  // namespace fabric_diag

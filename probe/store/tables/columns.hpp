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
  double us_per_unit = 1;
  double MBps_per_unit = 1;
  std::size_t count = 0;
  std::string problem;  // what makes this header unusable

  bool reads_like(const Columns& other) const;
};

// Empty unless the cells name a sender, a receiver, and a latency or a bandwidth.
std::optional<Columns> columns_named_by(const Cells& header);

// For a table without a header. Empty unless the row has one of the known shapes.
std::optional<Columns> columns_shown_by(const Cells& row);

// If the cells are a row of units or of dashes, as may follow a header, applies them and returns
// true.
bool take_units(const Cells& cells, Columns& columns);

}  // namespace fabric_diag

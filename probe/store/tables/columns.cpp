#include "store/tables/columns.hpp"

#include <algorithm>
#include <tuple>

#include "store/tables/units.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// A column's name, from which known words are taken one by one.
class Heading {
 public:
  explicit Heading(std::string_view text) : words_(words_in_heading(text)) {}

  // Also takes them from the front of a word, as in SrcHost and node1.
  bool take(std::initializer_list<std::string_view> known) {
    for (const std::string_view one : known) {
      for (std::string& word : words_) {
        if (!starts_with(to_lower(word), one)) continue;
        word.erase(0, one.size());
        return true;
      }
    }
    return false;
  }
  std::string rest() const { return join(words_, ""); }

 private:
  std::vector<std::string> words_;
};

std::string letters_of(std::string_view name) { return to_lower(Heading(name).rest()); }

class HeaderReader {
 public:
  explicit HeaderReader(const Cells& cells) {
    for (const std::string_view cell : cells) {
      // Blanks between the cells also part "latency (us)".
      if (!names_.empty() && (starts_with(cell, "(") || starts_with(cell, "["))) {
        names_.back() += cell;
      } else if (!names_.empty() || cell != "#" || cells.size() == 1) {
        names_.emplace_back(cell);
      }
    }
    columns_.count = names_.size();
    is_our_table_ = std::any_of(names_.begin(), names_.end(),
                                [](const auto& name) { return letters_of(name) == "srcrank"; });
    for (column_ = 0; column_ < static_cast<int>(names_.size()); ++column_) read_name();
  }

  std::optional<Columns> columns() {
    if (columns_.ends[0].name() < 0 || columns_.ends[1].name() < 0) return std::nullopt;
    if (columns_.latency < 0 && !odd_latency_.empty()) {
      columns_.problem = "the unit of " + odd_latency_ + " is not one of ns, us, ms and s";
    }
    if (columns_.bandwidth < 0 && !odd_bandwidth_.empty()) columns_.problem = odd_bandwidth_;
    if (columns_.latency < 0 && columns_.bandwidth < 0 && columns_.problem.empty()) {
      return std::nullopt;
    }
    return columns_;
  }

 private:
  void assign(int& role) {
    if (role >= 0) {
      columns_.problem = "the columns " + cited(names_[role]) + " and " + cited(names_[column_]) +
                         " mean the same; remove or rename one";
    }
    role = column_;
  }

  void read_name() {
    const std::string name = letters_of(names_[column_]);
    if (name == "status") return assign(columns_.status);
    if (name == "retests") return assign(columns_.retests);
    if (name == "worstretestmbps") return assign(columns_.worst_retest);
    if (!read_end()) read_measure();
  }

  bool read_end() {
    Heading heading(names_[column_]);
    int side = -1;
    if (heading.take({"src", "source", "sender", "from", "origin"})) side = 0;
    if (heading.take({"dst", "destination", "dest", "receiver", "to", "target", "peer"})) side = 1;
    int EndColumns::*role = &EndColumns::host;
    if (heading.take({"rank"})) {
      role = &EndColumns::rank;
    } else if (heading.take({"switch"})) {
      role = &EndColumns::switches;
    } else if (heading.take({"kind"})) {
      role = &EndColumns::kind;
    } else if (!heading.take({"host", "node"}) && side < 0) {
      return false;
    }
    heading.take({"name"});
    if (!is_one_of(to_lower(heading.rest()), {"", "0", "1", "2", "a", "b"})) return false;
    if (side < 0) side = columns_.ends[0].*role < 0 ? 0 : 1;
    assign(columns_.ends[side].*role);
    return true;
  }

  void read_measure() {
    Heading heading(names_[column_]);
    const bool is_latency = heading.take({"latency", "lat"});
    const bool is_bandwidth = !is_latency && heading.take({"bandwidth", "bw", "throughput"});
    while (heading.take({"average", "avg", "mean", "median", "best", "min", "max", "in"})) continue;
    const std::string unit = heading.rest();
    if (is_bandwidth) return read_bandwidth(unit);
    // A bare "seconds" is more often the time of day.
    const auto scale = is_latency && unit.empty() ? 1 : microseconds_in(unit);
    if (scale && (is_latency || *scale == 1)) {
      assign(columns_.latency);
      columns_.us_per_unit = *scale;
    } else if (is_latency) {
      odd_latency_ = cited(names_[column_]);
    }
  }

  void read_bandwidth(const std::string& unit) {
    const bool is_our_name = letters_of(names_[column_]) == "bandwidthmbps" &&
                             !contains(names_[column_], "(") && (unit != "Mbps" || is_our_table_);
    try {
      const auto scale = unit.empty() || is_our_name ? 1 : MBps_in(unit);
      if (!scale) throw BadLine("its unit is not one like MB/s, GiB/s or Gbit/s");
      assign(columns_.bandwidth);
      columns_.MBps_per_unit = *scale;
    } catch (const BadLine& bad) {
      odd_bandwidth_ = "column " + cited(names_[column_]) + ": " + bad.what();
    }
  }

  std::vector<std::string> names_;
  bool is_our_table_ = false;
  int column_ = 0;
  Columns columns_;
  // These matter only if no other column serves: they may be a deviation or a count.
  std::string odd_latency_;
  std::string odd_bandwidth_;
};

}  // namespace

bool Columns::reads_like(const Columns& other) const {
  const auto meaning = [](const Columns& one) {
    return std::tuple(one.ends[0].name(), one.ends[1].name(), one.latency, one.bandwidth,
                      one.us_per_unit, one.MBps_per_unit);
  };
  return meaning(*this) == meaning(other);
}

std::optional<Columns> columns_named_by(const Cells& header) {
  if (header.size() < 3 || std::any_of(header.begin(), header.end(), looks_like_number)) {
    return std::nullopt;
  }
  return HeaderReader(header).columns();
}

std::optional<Columns> columns_shown_by(const Cells& row) {
  // By cell: whole number, other number, word.
  std::string shape;
  for (const std::string_view cell : row) {
    const bool is_address = std::count(cell.begin(), cell.end(), '.') == 3;
    if (shape.empty() && starts_with(cell, "#")) return std::nullopt;
    if (shape.empty() && cell.empty()) continue;
    shape += parse_unsigned(cell) ? 'i' : (looks_like_number(cell) && !is_address ? 'n' : 'w');
  }
  const int first = static_cast<int>(row.size() - shape.size());
  const auto numbers_at = [&](std::size_t from, std::size_t count) {
    return !contains(shape.substr(from, count), "w");
  };
  Columns columns;
  columns.count = row.size();
  if (shape.size() == 4 && (starts_with(shape, "ww") || starts_with(shape, "ii")) &&
      numbers_at(2, 2)) {
    columns.ends = {{{first}, {first + 1}}};
    columns.latency = first + 2;
    columns.bandwidth = first + 3;
  } else if (shape.size() == 5 && starts_with(shape, "wiwi") && numbers_at(4, 1)) {
    columns.ends = {{{first, first + 1}, {first + 2, first + 3}}};
    columns.latency = first + 4;
  } else if (shape.size() == 7 && starts_with(shape, "iwiw") && numbers_at(4, 2)) {
    columns.ends = {{{first + 1, first}, {first + 3, first + 2}}};
    columns.latency = first + 4;
    columns.bandwidth = first + 5;
    columns.status = first + 6;
  } else {
    return std::nullopt;
  }
  return columns;
}

bool take_units(const Cells& cells, Columns& columns) {
  const auto latency = microseconds_in(cell_at(cells, columns.latency));
  const auto bandwidth = MBps_in(cell_at(cells, columns.bandwidth));
  columns.us_per_unit = latency.value_or(columns.us_per_unit);
  columns.MBps_per_unit = bandwidth.value_or(columns.MBps_per_unit);
  const auto is_filler = [](std::string_view cell) { return words_in_heading(cell).empty(); };
  return latency || bandwidth || std::all_of(cells.begin(), cells.end(), is_filler);
}

}  // namespace fabric_diag

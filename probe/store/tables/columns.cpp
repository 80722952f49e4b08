#include "store/tables/columns.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "store/tables/headings.hpp"
#include "store/tables/units.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string letters_of(std::string_view name) { return to_lower(Heading(name).rest()); }

// Blanks between the cells also part "Avg Latency (us)" and "bw MB/s".
bool continues(const std::string& name, std::string_view cell, char separator) {
  if (starts_with(cell, "(") || starts_with(cell, "[")) return true;
  if (separator != ' ') return false;
  if (is_one_of(letters_of(name), {"avg", "average", "mean", "median", "min", "max"})) return true;
  const Meaning unit = meaning_of(cell);
  const Meaning named = meaning_of(name);
  return unit.claim == Claim::ByUnit && named.claim != Claim::ByUnit &&
         unit.quantity == named.quantity && Heading(cell).words().size() <= 2 &&
         !Heading(cell).take({"time", "delay", "elapsed"}) && !contains(cell, "(") &&
         !contains(cell, "[");
}

class HeaderReader {
 public:
  HeaderReader(const Cells& cells, char separator, const Columns& known = {}) {
    const bool may_be_comment = separator == ' ' || separator == '\t';
    for (const std::string_view cell : cells) {
      if (!names_.empty() && continues(names_.back(), cell, separator)) {
        names_.back().append(" ").append(cell);
      } else if (!names_.empty() || cell != "#" || !may_be_comment) {
        names_.emplace_back(cell);
      }
    }
    columns_.count = names_.size();
    columns_.ends = known.ends;
    columns_.status = known.status;
    is_our_table_ = std::any_of(names_.begin(), names_.end(),
                                [](const auto& name) { return letters_of(name) == "srcrank"; });
    for (column_ = 0; column_ < static_cast<int>(names_.size()); ++column_) {
      const auto is_its = [&](const EndColumns& end) {
        return end.host == column_ || end.rank == column_;
      };
      if (column_ != known.status && std::none_of(known.ends.begin(), known.ends.end(), is_its))
        read_name();
    }
  }

  std::optional<Columns> columns() {
    if (columns_.ends[0].name() < 0 || columns_.ends[1].name() < 0) return std::nullopt;
    for (const int column : others_) meanings_.emplace(column, meaning_in(column));
    choose(Quantity::Latency, columns_.latency, columns_.us_per_unit);
    choose(Quantity::Bandwidth, columns_.bandwidth, columns_.MBps_per_unit);
    if (columns_.latency < 0 && columns_.bandwidth < 0 && columns_.problem.empty()) {
      return std::nullopt;
    }
    for (const auto& [column, meaning] : meanings_) {
      if (meaning.quantity == Quantity::MessageSize && columns_.message_size < 0) {
        columns_.message_size = column;
      } else if (meaning.quantity != Quantity::Bookkeeping &&
                 meaning.quantity != Quantity::MessageSize) {
        columns_.unknown.emplace_back(column, names_[column]);
      }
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
    if (name == "sharers") return assign(columns_.sharers);
    if (name == "worstretestmbps") return assign(columns_.worst_retest);
    // A data frame leaves its index, which comes first, without a name.
    if (!read_end() && (column_ > 0 || !name.empty())) others_.push_back(column_);
  }

  bool read_end() {
    Heading heading(names_[column_]);
    int side = -1;
    if (heading.take({"src", "source", "sender", "from", "origin", "client", "initiator", "local"}))
      side = 0;
    if (heading.take({"dst", "destination", "dest", "receiver", "to", "target", "peer", "server",
                      "remote", "partner"}))
      side = 1;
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
    heading.take({"name", "address", "addr", "ip"});
    if (!is_one_of(to_lower(heading.rest()), {"", "0", "1", "2", "a", "b"})) return false;
    if (side < 0) side = columns_.ends[0].*role < 0 ? 0 : 1;
    assign(columns_.ends[side].*role);
    return true;
  }

  Meaning meaning_in(int column) const {
    const std::string& name = names_[column];
    // A spreadsheet may have changed the letter case of our own name.
    const bool is_our_name = letters_of(name) == "bandwidthmbps" && !contains(name, "(") &&
                             (!ends_with(name, "Mbps") || is_our_table_);
    return meaning_of(is_our_name ? "bandwidth" : name);
  }

  // Takes the column with the best claim, and those that add nothing to it, out of `meanings_`.
  void choose(Quantity quantity, int& role, double& scale) {
    std::map<Claim, std::vector<int>> claims;
    std::string problem;  // it matters only if no other column serves
    for (const auto& [column, meaning] : meanings_) {
      if (meaning.quantity != quantity) continue;
      if (meaning.problem.empty()) claims[meaning.claim].push_back(column);
      if (!meaning.problem.empty()) problem = meaning.problem;
    }
    if (claims.empty()) {
      if (!problem.empty()) columns_.problem = problem;
      return;
    }
    for (const int column : claims.rbegin()->second) {
      column_ = column;
      assign(role);
    }
    scale = meanings_.at(role).scale;
    meanings_.erase(role);
    for (const int column : claims[Claim::Derived]) meanings_.erase(column);
  }

  std::vector<std::string> names_;
  bool is_our_table_ = false;
  int column_ = 0;
  Columns columns_;
  std::vector<int> others_;  // neither an end nor one of our own
  std::map<int, Meaning> meanings_;
};

}  // namespace

bool Columns::reads_like(const Columns& other) const {
  const auto meaning = [](const Columns& one) {
    return std::tuple(one.ends[0].name(), one.ends[1].name(), one.latency, one.bandwidth,
                      one.us_per_unit, one.MBps_per_unit);
  };
  return meaning(*this) == meaning(other);
}

std::optional<Columns> columns_named_by(const Cells& header, char separator) {
  if (header.size() < 3 || std::any_of(header.begin(), header.end(), looks_like_number)) {
    return std::nullopt;
  }
  return HeaderReader(header, separator).columns();
}

Columns measures_named_by(const Cells& header, const Columns& shown) {
  if (auto columns = HeaderReader(header, ',', shown).columns()) return *columns;
  Columns unusable = shown;
  unusable.problem = "neither " + cited(header[shown.latency]) +
                     " nor another column is named as "
                     "a latency or a bandwidth; name it like latency_us or bandwidth (MB/s)";
  return unusable;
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

#include "store/tables/pair_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "store/tables/layout.hpp"
#include "store/tables/spellings.hpp"
#include "store/tables/table_builder.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

[[noreturn]] void refuse_unknown_layout(UnlabelledLines& lines) {
  const bool is_by_size = is_by_message_size(lines.opening());
  while (const auto line = lines.next()) {
    if (trim(*line).empty() || starts_with(trim(*line), "#")) continue;
    if (is_by_size) {
      throw BadLine(
          "this is a table by message size, which names no nodes to compare; give a row for each "
          "pair of nodes, or measure them with `fabric-diag run`");
    }
    throw BadLine(fmt::format(
        "{} is neither a header such as src,dst,latency,bandwidth nor a row of a known table, and "
        "neither follows; name the columns of the sender, the receiver and what was measured",
        cited(*line)));
  }
  throw BadLine("the file is empty");
}

// Empty for a pair that was not tried.
std::optional<PairStatus> status_named(std::string_view cell) {
  if (cell == "ok" || cell.empty()) return PairStatus::Ok;
  const std::string word = to_lower(cell);
  if (const auto status = enum_named<PairStatus>(word)) return status;
  if (is_one_of(word, {"pass", "passed", "success"})) return PairStatus::Ok;
  if (is_one_of(word, {"timeout", "fail", "failed", "error"})) return PairStatus::Unreachable;
  if (is_one_of(word, {"skipped", "untested", "unmeasured"})) return std::nullopt;
  throw BadLine("the status " + cited(cell) +
                " is not one of ok, unreachable, stalled, corrupt and skipped");
}

int whole_number(std::string_view cell, std::string_view what, int most) {
  std::optional<double> number = parse_unsigned(cell);
  if (!number) number = parse_number(cell);  // 3.0, from a data frame
  if (!number || *number < 0 || *number > most || *number != static_cast<int>(*number)) {
    throw BadLine(fmt::format("the {} {} is not a whole number", what, cited(cell)));
  }
  return static_cast<int>(*number);
}

// With or without a unit. An address, a date or a time of day is none.
bool is_amount(std::string_view cell) {
  const std::size_t last_digit = cell.find_last_of("0123456789");
  if (last_digit == std::string_view::npos) return false;
  const std::string_view number = cell.substr(0, last_digit + 1);
  return looks_like_number(number) && std::count(number.begin(), number.end(), '.') < 3 &&
         std::count(number.begin() + 1, number.end(), '-') < 2;
}

class RowReader {
 public:
  RowReader(const RowLayout& layout, const std::vector<std::string_view>& opening,
            TableBuilder table)
      : splitter_(layout.separator),
        numbers_(opening, layout.separator),
        first_columns_(layout.columns),
        columns_(layout.columns),
        table_(std::move(table)),
        header_(layout.header),
        separator_(layout.separator),
        is_named_(!layout.header.empty()) {}

  void read(std::string_view line) {
    const Cells& cells = splitter_.split(line);
    if (cells.empty()) return;
    const std::string_view first = *std::find_if(cells.begin(), cells.end(),
                                                 [](std::string_view one) { return !one.empty(); });
    const bool is_comment = first[0] == '#' && (first != cell_at(cells, columns_.latency) &&
                                                first != cell_at(cells, columns_.bandwidth));
    if (!is_comment && columns_.is_row(cells) && !may_be_prose(cells)) return read_row(cells);
    if (line == header_) return read_header(first_columns_);
    if (const auto named = columns_named_by(cells, separator_)) return read_header(*named);
    if (is_comment || starts_with(first, "# ")) return read_comment(line);
    if (!has_rows_ && (take_units(cells, columns_) || !has_header_)) return;  // or it is a title
    if (!is_remark(line, cells, first)) read_row(cells);
  }

  TimingTable finish() && {
    if (!has_rows_) throw BadLine("the table has no rows");
    // Only our own table times each direction's round trips apart.
    const bool round_trips = !has_bandwidth_ && columns_.status < 0;
    table_.keep_telling_sizes(sizes_);
    TimingTable table = std::move(table_).finish(round_trips);
    table.unread_columns = std::move(unread_);
    if (pairs_total_ > 0) table.pairs_total = pairs_total_;
    table.screened = screened_;
    for (Endpoint& endpoint : table.endpoints) endpoint.link_Gbps = link_Gbps_[endpoint.kind];
    for (Endpoint& endpoint : table.endpoints) endpoint.unit = units_[to_lower(endpoint.host)];
    if (!round_trips) return table;
    for (PairTiming& pair : table.pairs) {
      if (pair.latency_us > 0) pair.status = PairStatus::Ok;
    }
    return table;
  }

 private:
  // A title, or between blanks any sentence, can have a date or a time where a row has a number.
  bool may_be_prose(const Cells& cells) const {
    const bool may_be_title = is_named_ && !has_header_;
    if (!may_be_title && separator_ != ' ') return false;
    return cells.size() > columns_.count ||
           !(looks_like_number(cell_at(cells, columns_.latency)) ||
             looks_like_number(cell_at(cells, columns_.bandwidth)) || columns_.ends[0].rank >= 0);
  }

  // A spreadsheet's totals, or a program's words among its rows. A row with other separators is
  // neither.
  bool is_remark(std::string_view line, const Cells& cells, std::string_view first) const {
    if (is_one_of(to_lower(first), {"total", "totals", "sum", "average", "mean"})) return true;
    const auto is_plain_word = [&](const EndColumns& end) {
      const std::string_view word = cell_at(cells, end.name());
      return word.find_first_of("0123456789") == std::string_view::npos && !table_.has_host(word);
    };
    const bool is_sentence =
        separator_ == ' ' && std::all_of(columns_.ends.begin(), columns_.ends.end(), is_plain_word);
    if (is_sentence) return true;
    if (first.data() != cells.back().data()) return false;
    if (std::count(line.begin(), line.end(), '"') % 2 != 0) {
      throw BadLine("a quote is not closed; a cell cannot hold a line break");
    }
    return std::none_of(kSeparators.begin(), kSeparators.end(), [&](char separator) {
      return columns_shown_by(CellSplitter(separator).split(line)).has_value();
    });
  }

  void read_header(const Columns& named) {
    if (!named.problem.empty()) throw BadLine(named.problem);
    if (!is_named_ && has_rows_ && !named.reads_like(columns_)) {
      throw BadLine(
          "this header changes the meaning of the many rows above it; move it to the top");
    }
    if (has_rows_ && (named.message_size < 0) != (columns_.message_size < 0)) {
      throw BadLine("only one of this header and the rows above it has a message size");
    }
    columns_ = named;
    has_header_ = is_named_ = true;
  }

  // "unit HOST SHAPE NAME [COORDINATE]... [of SIZE...]"; anything else is someone's remark.
  void read_unit(const std::vector<std::string>& words) {
    TopologyUnit unit{
        enum_named<UnitShape>(to_lower(words[2])).value_or(UnitShape::None), words[3], {}};
    if (unit.shape == UnitShape::None || words.size() > 11) return;
    std::vector<int>* numbers = &unit.position;
    for (auto word = words.begin() + 4; word != words.end(); ++word) {
      if (*word == "of") {
        numbers = &unit.extent;
      } else {
        numbers->push_back(whole_number(*word, "position", UINT16_MAX));
      }
    }
    units_[to_lower(words[1])] = std::move(unit);
  }

  void read_comment(std::string_view line) {
    const std::vector<std::string> words = split(line, "#: \t,;\"");
    if (words.size() < 2) return;
    const std::string key = to_lower(words[0]);
    if (key == "screened") screened_ = to_lower(words[1]) == "yes";
    if (key == "pairs_total") pairs_total_ = parse_unsigned(words[1]).value_or(0);
    if (key == "link_mbps" && words.size() == 3) {
      link_Gbps_[words[1]] = static_cast<float>(whole_number(words[2], "link", INT_MAX) / 1000.0);
    }
    if (key == "unit" && words.size() >= 4) read_unit(words);
    if (key == "unmeasured" && words.size() == 3) {
      table_.endpoint(words[2], whole_number(words[1], "rank", INT_MAX));
    }
  }

  std::uint32_t endpoint_in(const Cells& cells, int side) {
    const EndColumns& end = columns_.ends[side];
    const std::string_view name = cell_at(cells, end.name());
    if (name.empty())
      throw BadLine(side == 0 ? "the sender is missing" : "the receiver is missing");
    std::uint32_t& known = spellings_[side].at(name, cell_at(cells, end.rank));
    if (known == Spellings::kNew) known = new_spelling(cells, end);
    return known;
  }

  std::uint32_t new_spelling(const Cells& cells, const EndColumns& end) {
    const auto text_at = [&](int column) { return text_in(cell_at(cells, column)); };
    const int rank = end.rank < 0 ? TableBuilder::kNoRank
                                  : whole_number(cell_at(cells, end.rank), "rank", INT_MAX);
    return table_.endpoint(text_at(end.name()), rank, text_at(end.switches), text_at(end.kind));
  }

  void read_row(const Cells& cells) {
    const int needed =
        std::max({columns_.ends[0].name(), columns_.ends[1].name(), columns_.status});
    if (cells.size() > columns_.count || static_cast<int>(cells.size()) <= needed) {
      throw BadLine(fmt::format("this row has {}, and the table has {}",
                                counted(cells.size(), "cell"), counted(columns_.count, "column")));
    }
    has_rows_ = true;
    if (!columns_.unknown.empty()) note_unread(cells);
    const std::uint32_t src = endpoint_in(cells, 0);
    const std::uint32_t dst = endpoint_in(cells, 1);
    const auto latency = numbers_.read(cell_at(cells, columns_.latency), "latency");
    const auto bandwidth = numbers_.read(cell_at(cells, columns_.bandwidth), "bandwidth");
    const auto status = status_named(cell_at(cells, columns_.status));
    if (!status || (status == PairStatus::Ok && !latency && !bandwidth)) return;
    PairTiming& pair = table_.add(src, dst);
    if (columns_.message_size >= 0)
      sizes_.push_back(size_in(cell_at(cells, columns_.message_size)));
    pair.status = *status;
    pair.latency_us = static_cast<float>(latency.value_or(0) * columns_.us_per_unit);
    pair.bandwidth_MBps = static_cast<float>(bandwidth.value_or(0) * columns_.MBps_per_unit);
    has_bandwidth_ = has_bandwidth_ || pair.bandwidth_MBps > 0;
    // Without a status, a zero is how a table says that nothing arrived.
    if (columns_.status < 0 && bandwidth.value_or(pair.latency_us) == 0) {
      pair.status = pair.latency_us > 0 ? PairStatus::Stalled : PairStatus::Unreachable;
    }
    read_retests(cells, pair);
  }

  // "4096", "4K" or "1 MiB". Only their order counts.
  static float size_in(std::string_view cell) {
    const std::size_t unit = std::min(cell.size(), cell.find_first_of("kKmMgG"));
    float size = 0;
    for (const char c : cell.substr(0, std::min(unit, cell.rfind(".0")))) {
      if (c >= '0' && c <= '9') size = 10 * size + static_cast<float>(c - '0');
    }
    const std::size_t power =
        unit == cell.size() ? 0 : std::string_view("kKmMgG").find(cell[unit]) / 2 + 1;
    return size * static_cast<float>(1 << 10 * power);
  }

  void note_unread(const Cells& cells) {
    auto& unknown = columns_.unknown;
    for (std::size_t i = unknown.size(); i-- > 0;) {
      if (!is_amount(cell_at(cells, unknown[i].first))) continue;
      const std::string name = cited(unknown[i].second);
      if (!is_one_of(name, unread_)) unread_.insert(unread_.begin(), name);
      unknown.erase(unknown.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }

  void read_retests(const Cells& cells, PairTiming& pair) {
    if (const std::string_view sharers = cell_at(cells, columns_.sharers); !sharers.empty())
      pair.sharers = whole_number(sharers, "count of sharers", UINT8_MAX);
    const std::string_view retests = cell_at(cells, columns_.retests);
    if (retests.empty() || retests == "0") return;
    pair.retests = whole_number(retests, "count of retests", UINT8_MAX);
    pair.worst_retest_MBps =
        numbers_.read(cell_at(cells, columns_.worst_retest), "worst retest").value_or(0);
    // This tells even if the comment that says so was deleted.
    screened_ = screened_ || pair.retests > 0;
  }

  CellSplitter splitter_;
  NumberStyle numbers_;
  Columns first_columns_;
  Columns columns_;
  TableBuilder table_;
  std::array<Spellings, 2> spellings_;  // the senders', the receivers'
  std::string header_;
  char separator_;
  std::vector<std::string> unread_;  // unknown columns that hold numbers
  std::vector<float> sizes_;         // of each pair's messages, if the table has them
  bool is_named_;
  bool has_header_ = false;
  bool has_rows_ = false;
  bool has_bandwidth_ = false;
  bool screened_ = false;
  std::uint64_t pairs_total_ = 0;
  std::map<std::string, float> link_Gbps_;     // by kind
  std::map<std::string, TopologyUnit> units_;  // by host, in lower case
};

}  // namespace

TimingTable read_pair_rows(UnlabelledLines& lines, const TableLimits& limits) {
  const std::vector<std::string_view>& opening = lines.opening();
  const auto layout = layout_of(opening);
  if (!layout) refuse_unknown_layout(lines);
  RowReader reader(*layout, opening, TableBuilder(limits, lines.lines_expected()));
  while (const auto line = lines.next()) reader.read(*line);
  return std::move(reader).finish();
}

}  // namespace fabric_diag

#include "report/printable.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "store/model_json.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool is_plain_ascii(char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\t'; }

std::string with_valid_utf8(std::string_view text) {
  return Json::parse(json_text(std::string(text))).get<std::string>();
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), is_plain_ascii)) return std::string(text);
  const std::string valid = with_valid_utf8(text);
  std::string shown;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const auto byte = static_cast<unsigned char>(valid[i]);
    const auto next = static_cast<unsigned char>(valid[i + 1]);
    if (byte == '\r' && next == '\n') continue;
    if (byte == 0xc2 && next < 0xa0) {  // U+0080 to U+009F, which terminals obey too
      shown += fmt::format("\\x{:02x}", next);
      ++i;
    } else if (byte < 0x80 && !is_plain_ascii(valid[i])) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += valid[i];
    }
  }
  return shown;
}

std::string printable_line(std::string_view text) {
  std::string line = printable(trim(text));
  std::replace(line.begin(), line.end(), '\n', ' ');
  std::replace(line.begin(), line.end(), '\t', ' ');
  return line;
}

std::string table_cell(std::string_view text) {
  const std::string cell = printable_line(text);
  return cell.find_first_of("=+-@\"") == 0 ? "'" + cell : cell;
}

std::string clipped(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return std::string(text);
  std::size_t end = most_bytes;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xc0) == 0x80) --end;
  return fmt::format("{}...", text.substr(0, end));
}

}  // namespace fabric_diag

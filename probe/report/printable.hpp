// Users' text, made harmless to show.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fabric_diag {

// Valid UTF-8 with each control character but tab and newline spelled out, as "\x1b".
std::string printable(std::string_view text);

// The same on one line: tabs and line ends become spaces.
std::string printable_line(std::string_view text);

// The same for a spreadsheet, which runs a cell that starts like a formula, inside quotes too.
std::string table_cell(std::string_view text);

// Ends with "..." where it had to be cut, which is never inside a character.
std::string clipped(std::string_view text, std::size_t most_bytes);

}  // namespace fabric_diag

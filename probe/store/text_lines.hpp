// The lines of a text file that a person saved, read a block at a time: it may be huge, or a pipe.
#pragma once

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"

namespace fabric_diag {

// Lines end in LF, CRLF or CR. The text is UTF-8, or what its byte-order mark says.
class TextLines {
 public:
  static constexpr std::size_t kLongestLine = 1 << 20;

  // Anything past `most_bytes` or kLongestLine is refused.
  TextLines(const Path& path, std::uint64_t most_bytes);

  // The lines of the first few hundred kilobytes. Valid until next(), which gives them too.
  std::vector<std::string_view> opening() const;
  // A generous guess, from the opening and the size of the file.
  std::size_t lines_expected() const;
  // Valid until the next call. Empty at the end of the file.
  std::optional<std::string_view> next() {
    const std::size_t end = has_returns_ ? std::string_view::npos : unread_.find('\n');
    if (end > kLongestLine) return next_of_any_kind();
    const std::string_view line(unread_.data(), end);
    unread_.remove_prefix(end + 1);
    ++line_number_;
    return line;
  }

  // Throws "FILE:LINE: cause", for the line that next() gave last.
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  std::optional<std::string_view> next_of_any_kind();
  void limit_size(std::uint64_t bytes) const;
  void read_block();
  std::string read_bytes();
  std::string from_utf16(std::string bytes);

  Path path_;
  Descriptor file_;
  std::uint64_t most_bytes_;
  std::uint64_t file_bytes_ = 0;  // 0 for a pipe
  std::uint64_t bytes_read_ = 0;
  std::unique_ptr<void, int (*)(iconv_t)> utf16_{nullptr, ::iconv_close};
  std::string split_character_;
  std::string text_;
  std::string_view unread_;
  std::size_t line_number_ = 0;

  bool has_returns_ = false;
  bool ended_ = false;
};

}  // namespace fabric_diag

#include "store/text_lines.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kTextBlockBytes = 256 << 10;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Empty if the line may go on in text that is still to come.
std::optional<std::string_view> cut_line(std::string_view& text, bool is_all) {
  // Short stretches keep the search for LF from crossing a whole file that has only CRs.
  constexpr std::size_t kStretch = 512;
  std::size_t end = text.size();
  for (std::size_t from = 0; from < text.size() && end == text.size(); from += kStretch) {
    const std::string_view stretch = text.substr(from, kStretch);
    const std::size_t feed = stretch.find('\n');
    const std::size_t first = std::min(feed, stretch.substr(0, feed).find('\r'));
    if (first != std::string_view::npos) end = from + first;
  }
  if (text.empty() || (!is_all && end + 1 >= text.size())) return std::nullopt;
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
  return line;
}

}  // namespace

TextLines::TextLines(const Path& path, std::uint64_t most_bytes)
    : path_(path), file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)), most_bytes_(most_bytes) {
  struct stat status {};
  if (!file_ || ::fstat(file_.get(), &status) != 0) throw_errno("read", path_);
  file_bytes_ = status.st_size;
  limit_size(file_bytes_);
  read_block();
  if (starts_with(unread_, kByteOrderMark)) unread_.remove_prefix(kByteOrderMark.size());
  if (unread_.substr(0, 16).find('\0') != std::string_view::npos) {
    throw std::runtime_error(path_.string() +
                             ": this is not a text file; unpack it, or save it as CSV or text");
  }
}

void TextLines::limit_size(std::uint64_t bytes) const {
  if (bytes <= most_bytes_) return;
  throw std::runtime_error(
      fmt::format("{}: the file is over {} MiB", path_.string(), most_bytes_ >> 20));
}

std::string TextLines::read_bytes() {
  std::string bytes(kTextBlockBytes, '\0');
  std::size_t filled = 0;
  while (filled < bytes.size() && !ended_) {
    const ssize_t count = ::read(file_.get(), &bytes[filled], bytes.size() - filled);
    if (count < 0 && errno != EINTR) throw_errno("read", path_);
    if (count > 0) filled += static_cast<std::size_t>(count);
    ended_ = count == 0;
  }
  bytes.resize(filled);
  limit_size(bytes_read_ += filled);
  return bytes;
}

std::string TextLines::from_utf16(std::string bytes) {
  bytes.insert(0, split_character_);
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  if (::iconv(utf16_.get(), &from, &left, &to, &room) == std::size_t(-1) && errno != EINVAL) {
    throw_errno("decode the UTF-16 in", path_);
  }
  split_character_.assign(from, left);
  text.resize(text.size() - room);
  return text;
}

void TextLines::read_block() {
  const bool is_first = bytes_read_ == 0;
  std::string bytes = read_bytes();
  if (is_first && (starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff"))) {
    iconv_t decoder = ::iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(decoder) == -1) throw_errno("decode the UTF-16 in", path_);
    utf16_.reset(decoder);
  }
  text_.erase(0, text_.size() - unread_.size());
  text_ += utf16_ ? from_utf16(std::move(bytes)) : std::move(bytes);
  unread_ = text_;
  has_returns_ = contains(text_, "\r");
}

std::vector<std::string_view> TextLines::opening() const {
  std::vector<std::string_view> lines;
  std::string_view text = unread_;
  while (const auto line = cut_line(text, ended_)) lines.push_back(*line);
  return lines;
}

std::size_t TextLines::lines_expected() const {
  // However short the first lines are, this stays in proportion to the file.
  return std::min<std::uint64_t>(opening().size() * (file_bytes_ / kTextBlockBytes + 1) * 5 / 4,
                                 file_bytes_ / 16);
}

std::optional<std::string_view> TextLines::next_of_any_kind() {
  while (true) {
    const auto line = cut_line(unread_, ended_);
    // One more byte for a CR whose LF may follow.
    const bool is_too_long = line ? line->size() > kLongestLine : unread_.size() > kLongestLine + 1;
    if (line || is_too_long) ++line_number_;
    if (is_too_long) refuse(fmt::format("the line is over {} MiB long", kLongestLine >> 20));
    if (line || ended_) return line;
    read_block();
  }
}

void TextLines::refuse(std::string_view cause) const {
  throw std::runtime_error(
      fmt::format("{}:{}: {}", path_.string(), std::max<std::size_t>(line_number_, 1), cause));
}

}  // namespace fabric_diag

// Text eight bytes at a time. A table's cells are so short that calling memchr or memcmp for each
// would take a third of all the time.
#pragma once

#include <endian.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace fabric_diag {

// The first byte is the lowest.
using ByteWord = std::uint64_t;

inline ByteWord word_of_all(char byte) {
  return 0x0101010101010101 * ByteWord{static_cast<unsigned char>(byte)};
}

// The bytes from `at`, which is within the text, with zeros past its end.
inline ByteWord word_at(std::string_view text, std::size_t at) {
  ByteWord word = 0;
  if (text.size() < sizeof word) {
    for (std::size_t end = text.size(); end > at; --end) {
      word = word << 8 | static_cast<unsigned char>(text[end - 1]);
    }
    return word;
  }
  const std::size_t start = std::min(at, text.size() - sizeof word);
  std::memcpy(&word, text.data() + start, sizeof word);
  return le64toh(word) >> 8 * (at - start);
}

inline bool is_same_text(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  if (a.size() < 4)
    return a.empty() ||
           (a[0] == b[0] && a[a.size() / 2] == b[a.size() / 2] && a.back() == b.back());
  // With a fixed size, each comparison is one instruction. The last may overlap the one before.
  const auto differ_at = [&](std::size_t at) { return std::memcmp(&a[at], &b[at], 4) != 0; };
  for (std::size_t at = 0; at + 4 < a.size(); at += 4) {
    if (differ_at(at)) return false;
  }
  return !differ_at(a.size() - 4);
}

// These three give the top bit of each such byte.
inline ByteWord bytes_beyond_ascii(ByteWord word) { return word & word_of_all('\x80'); }
inline ByteWord bytes_below(ByteWord word, char ascii) {
  return bytes_beyond_ascii(~(((word | word_of_all('\x80')) - word_of_all(ascii)) | word));
}
inline ByteWord bytes_equal(ByteWord word, char byte) {
  return bytes_below(word ^ word_of_all(byte), 1);
}

inline std::size_t first_byte_of(ByteWord top_bits) { return __builtin_ctzll(top_bits) / 8; }

}  // namespace fabric_diag

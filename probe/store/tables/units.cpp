#include "store/tables/units.hpp"

#include <cctype>
#include <cmath>

#include "store/tables/cells.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Removes the first of these that the text ends with, in any letter case.
void drop_ending(std::string& text, std::initializer_list<std::string_view> endings) {
  for (const std::string_view ending : endings) {
    if (ends_with(to_lower(text), ending)) return text.resize(text.size() - ending.size());
  }
}

}  // namespace

std::vector<std::string> words_in_heading(std::string_view heading) {
  constexpr std::size_t kLongestHeading = 200;
  std::string text(heading.substr(0, kLongestHeading));
  for (const auto& [sign, plain] : std::initializer_list<std::pair<std::string_view, const char*>>{
           {"\u00b5", "u"}, {"\u03bc", "u"}, {"\uff08", " "}, {"\uff09", " "}, {"\u00a0", " "}}) {
    for (auto at = text.find(sign); at != std::string::npos; at = text.find(sign, at)) {
      text.replace(at, sign.size(), plain);
    }
  }
  for (char& c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x80 && std::isalnum(byte) == 0) c = ' ';
  }
  return split(text, " ");
}

std::optional<double> microseconds_in(std::string_view unit) {
  const std::string word = to_lower(join(words_in_heading(unit), ""));
  std::string prefix = word;
  drop_ending(prefix, {"seconds", "second", "secs", "sec", "s"});
  if (prefix == word) return std::nullopt;
  if (prefix.empty()) return 1e6;
  if (prefix == "m" || prefix == "milli") return 1e3;
  if (prefix == "u" || prefix == "micro") return 1;
  if (prefix == "n" || prefix == "nano") return 1e-3;
  return std::nullopt;
}

std::optional<double> MBps_in(std::string_view unit) {
  const std::string word = join(words_in_heading(unit), "");
  std::string amount = word;
  drop_ending(amount, {"persecond", "persec", "pers", "second", "sec", "ps", "s"});
  std::string prefix = amount;
  drop_ending(prefix, {"bytes", "byte", "bits", "bit", "b"});
  const std::string base = amount.substr(prefix.size());
  prefix = to_lower(prefix);
  const bool is_binary = prefix.size() == 2 && prefix[1] == 'i';
  const std::size_t power = prefix.empty() ? 0 : std::string_view("kmgt").find(prefix[0]) + 1;
  if (base.empty() || (!prefix.empty() && power == 0) || (prefix.size() > 1 && !is_binary)) {
    return std::nullopt;
  }

  bool is_bits = starts_with(to_lower(base), "bit");
  if (base.size() == 1 && !is_binary) {
    // Nobody means bytes by gbps.
    const bool is_gbps = word == "gbps" || word == "GBPS";
    if (!is_gbps && (word == to_lower(word) || ends_with(word, "BPS"))) {
      throw BadLine("the unit " + cited(unit) +
                    " may be bits or bytes; write it like MB/s or Mbit/s");
    }
    is_bits = is_gbps || base == "b";
  }
  return std::pow(is_binary ? 1024 : 1000, power) / (is_bits ? 8e6 : 1e6);
}

}  // namespace fabric_diag

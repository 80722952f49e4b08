#include "collect/log_secrets.hpp"

#include <algorithm>
#include <cctype>

#include "collect/secrets.hpp"
#include "collect/snapshot.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool is_setting_name_char(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; }

// Where the value starts, if the name from `start` to `end` is a secret's and is given one.
std::size_t secret_value_start(std::string_view line, std::size_t start, std::size_t end) {
  const std::string_view name = line.substr(start, end - start);
  const std::size_t sign = line.find_first_not_of("\"' \t", end);
  if (sign == std::string_view::npos) return sign;
  const bool is_option = starts_with(name, "--") && line[end] == ' ' && line[sign] != '-';
  const bool is_assigned = line[sign] == '=' || (line[sign] == ':' && line.substr(sign, 2) != "::");
  if (!is_option && !is_assigned) return std::string_view::npos;
  // "pass: 3" and "key: value" are as often prose.
  const std::string lower = to_lower(name);
  const bool is_prose = line[sign] == ':' && is_one_of(lower, {"pass", "key", "keys", "uuid"});
  if (is_prose || !(is_secret_name(name) || lower == "authorization"))
    return std::string_view::npos;
  return is_assigned ? line.find_first_not_of(" \t", sign + 1) : sign;
}

// The rest of the line goes, since nothing tells where an unquoted value with spaces ends.
std::size_t first_secret_in(std::string_view line) {
  for (std::size_t start = 0; start < line.size(); ++start) {
    const std::size_t end =
        std::find_if_not(line.begin() + start, line.end(), is_setting_name_char) - line.begin();
    const std::size_t value =
        end > start ? secret_value_start(line, start, end) : std::string_view::npos;
    if (value != std::string_view::npos) return value;
    start = end;
  }
  return line.size();
}

}  // namespace

std::string log_without_secrets(std::string_view log, Variables environment) {
  std::string text;
  bool in_private_key = false;
  for (const std::string_view line : split_lines(log)) {
    const bool is_key_border = contains(line, "PRIVATE KEY-----");
    if (is_key_border) in_private_key = !contains(line, "-----END");
    const std::size_t secret = in_private_key || is_key_border ? 0 : first_secret_in(line);
    text.append(line.substr(0, secret)).append(secret < line.size() ? kWithheldValue : "");
    text += '\n';
    // The value may also have been printed without its name. Plain words and numbers are not
    // sought.
    const std::vector<std::string> words = split(line.substr(secret), " \t\"',;");
    const bool distinct =
        !words.empty() && !parse_number(words[0]) &&
        (words[0].find_first_of("0123456789") != std::string::npos || words[0].size() > 15);
    if (distinct && !in_private_key) environment["SECRET_" + digest(words[0])] = words[0];
  }
  return without_secrets(std::move(text), environment);
}

}  // namespace fabric_diag

#include "report/privacy/patterns.hpp"

#include <regex>
#include <stdexcept>

#include "support/text.hpp"

namespace fabric_diag::privacy {
namespace {

// std::regex recurses for each character, so a very long line would overflow the stack.
constexpr std::size_t kLongestSearchBytes = 2048;

std::vector<std::string> search_lines(const std::regex& expression, std::string_view text) {
  std::vector<std::string> found;
  for (const std::string_view line : split_lines(text)) {
    for (std::size_t at = 0; at < line.size(); at += kLongestSearchBytes / 2) {
      const std::string_view window = line.substr(at, kLongestSearchBytes);
      const bool is_last = at + window.size() == line.size();
      for (std::cregex_iterator match(window.data(), window.data() + window.size(), expression),
           end;
           match != end; ++match) {
        // The windows overlap by half, and the next one sees all of a later match.
        if (!is_last && static_cast<std::size_t>(match->position()) >= window.size() / 2) break;
        found.push_back(match->str());
      }
      if (is_last) break;
    }
  }
  return found;
}

std::regex compile_pattern(const std::string& pattern) {
  const std::string subject = "privacy.patterns: '" + pattern + "' ";
  std::regex expression;
  try {
    expression.assign(pattern);
  } catch (const std::regex_error& error) {
    throw std::runtime_error(subject + "is no regular expression: " + error.what());
  }
  if (std::regex_match("", expression)) {
    throw std::runtime_error(subject + "matches empty text; use + in place of *");
  }
  return expression;
}

}  // namespace

void SitePatterns::add(const PrivacyConfig& config) {
  for (const std::string& pattern : config.patterns) {
    if (searches_.count(pattern) != 0) continue;
    searches_.emplace(pattern, [expression = compile_pattern(pattern)](std::string_view text) {
      return search_lines(expression, text);
    });
  }
}

void SitePatterns::learn_matches(std::string_view text, AliasBook& book) const {
  for (const auto& [pattern, search] : searches_) {
    for (const std::string& found : search(text)) {
      if (!trim(found).empty()) book.value(AliasKind::Hidden, trim(found), AliasReach::Everywhere);
    }
  }
}

}  // namespace fabric_diag::privacy

#include "report/privacy/leaks.hpp"

#include "report/privacy/matchers.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace privacy {
namespace {

// The matchers make up aliases for what they have not met. This one tells the known values apart.
constexpr std::string_view kKnownMark = "<known>";

bool reads_like_alias(std::string_view name) {
  const std::size_t digits = run_start(name, name.size(), is_digit);
  return digits < name.size() && (name[digits] != '0' || digits + 1 == name.size()) &&
         enum_named<AliasKind>(to_lower(name.substr(0, digits)));
}

AliasTable marked_values(const AliasTable& aliases) {
  AliasTable marked;
  for (const Alias& entry : aliases.aliases) {
    const bool has_form = entry.kind == AliasKind::Address || entry.kind == AliasKind::Mac ||
                          entry.kind == AliasKind::Guid || entry.kind == AliasKind::Uuid;
    if ((has_form || entry.reach == AliasReach::Everywhere) && !reads_like_alias(entry.real)) {
      marked.aliases.push_back({entry.real, std::string(kKnownMark), entry.kind, entry.reach});
    }
  }
  return marked;
}

// In JSON, "\ncn3" is a line that starts with cn3.
std::string without_escapes(std::string_view text) {
  std::string plain(text);
  for (std::size_t at = plain.find('\\'); at != std::string::npos; at = plain.find('\\', at + 1)) {
    if (is_in(char_at(plain, at + 1), "nrt")) plain[at + 1] = ' ';
  }
  return plain;
}

}  // namespace
}  // namespace privacy

LeakFinder::LeakFinder(const AliasTable& aliases)
    : marked_(privacy::marked_values(aliases)), book_(marked_) {}

std::string LeakFinder::first_in(std::string_view text) {
  using namespace privacy;
  const std::string plain = without_escapes(text);
  for (std::size_t at = 0; at < plain.size();) {
    Match match;
    if (is_alnum(plain[at]) && starts_word(plain, at)) {
      match = match_address(plain, at, book_);
      if (!match) match = match_host_list(plain, at, book_);
    }
    if (!match && book_.may_start_name(plain[at], char_at(plain, at + 1))) {
      match = match_known_name(plain, at, book_);
    }
    if (contains(match.replacement, kKnownMark)) return plain.substr(at, match.length);
    at += std::max<std::size_t>(match.length, 1);
  }
  return "";
}

}  // namespace fabric_diag

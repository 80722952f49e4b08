#include "privacy/subjects.hpp"

#include "privacy/matchers.hpp"
#include "support/text.hpp"

namespace fabric_diag::privacy {
namespace {

// "to 7 runs at" and "7 sends", but not "on 7 pairs", "rank 7" or "7 of 8".
bool number_names_node(std::string_view text, std::size_t at, std::size_t end) {
  const char next = char_at(text, end);
  if (is_in(next, "%/") || (is_in(next, ".,:") && is_digit(char_at(text, end + 1)))) return false;
  const bool is_introduced =
      is_among(word_before(text, at), {"from", "to", "on", "and", "between", "with", "reach",
                                       "exclude", "nodelist", "host", "but", "or", "than"});
  if (!is_introduced && !(at == 0 || ends_with(text.substr(0, at), "; "))) return false;
  if (next != ' ') return true;
  return is_among(text.substr(end + 1, run_end(text, end + 1, is_letter) - end - 1),
                  {"",     "and",  "or",   "to",    "at",    "in",       "is",      "are",
                   "was",  "has",  "have", "does",  "did",   "cannot",   "runs",    "sends",
                   "only", "with", "but",  "alone", "lacks", "receives", "differs", "uses"});
}

// [1-3,7], as numbered nodes are folded.
Match match_numbered_nodes(std::string_view text, std::size_t at, AliasBook& book) {
  const std::size_t close = text.find_first_not_of("0123456789,-", at + 1);
  const std::string_view first = text.substr(at + 1, run_end(text, at + 1, is_digit) - at - 1);
  if (char_at(text, close) != ']' || book.find_host(first) == nullptr) return {};
  return {close + 1 - at, alias_host_list(text.substr(at, close + 1 - at), book)};
}

}  // namespace

std::string with_subjects(std::string_view text, const Finding& real, AliasBook& book) {
  Lines switches{real.switch_name};
  Lines nodes = real.nodes;
  append(nodes, real.avoid);
  if (real.traffic) {
    const CableFacts& cable = real.traffic->cable;
    for (const NamedCable& link : cable.links) append(switches, {link.from_switch, link.to_switch});
    append(nodes, cable.trace);
    append(nodes, cable.rival_nodes);
  }
  return replace_matches(text, [&](std::size_t at) {
    if (text[at] == '[' && !is_alnum(char_at(text, at - 1))) {
      return match_numbered_nodes(text, at, book);
    }
    const std::size_t end = run_end(text, at, [](char c) { return is_host_char(c) && c != '.'; });
    const std::string_view word = text.substr(at, end - at);
    const bool is_switch = is_one_of(word, switches);
    const Alias* entry = is_switch ? book.find(AliasKind::Switch, word) : book.find_host(word);
    const bool is_meant = entry != nullptr && entry->reach == AliasReach::Context &&
                          (has_any(word, is_letter) ? is_switch || is_one_of(word, nodes)
                                                    : number_names_node(text, at, end));
    return Match{word.size(), is_meant ? entry->alias : std::string(word)};
  });
}

}  // namespace fabric_diag::privacy

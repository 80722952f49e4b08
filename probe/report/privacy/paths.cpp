// A path keeps the parts that name software, versions and standard folders. Each other part
// becomes an alias, so that paths still show what they have in common.
#include "report/privacy/matchers.hpp"
#include "report/privacy/vocabulary.hpp"
#include "support/text.hpp"

namespace fabric_diag::privacy {
namespace {

bool is_system_path(std::string_view path) {
  for (const std::string_view root :
       {"/usr/lib/", "/usr/lib64/", "/usr/libexec/", "/usr/bin/", "/usr/sbin/", "/usr/include/",
        "/usr/share/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/etc/", "/sys/", "/proc/",
        "/dev/"}) {
    if (starts_with(path, root)) return !starts_with(path, "/dev/shm/") && !contains(path, "/../");
  }
  return false;
}

bool ends_path(char c) {
  return static_cast<unsigned char>(c) <= ' ' || is_in(c, ":;,'\"`()[]<>=|\\");
}

// A full stop after a path belongs to the sentence.
std::size_t path_end(std::string_view text, std::size_t at) {
  std::size_t end = at;
  while (end < text.size() && !ends_path(text[end])) ++end;
  while (end > at + 1 && is_in(text[end - 1], ".!?")) --end;
  return end;
}

bool is_piece_separator(char c) { return is_in(c, "-_.+~@%*${}"); }

bool is_generic_piece(std::string_view piece, std::string_view part, const AliasBook& book) {
  if (piece.size() == 1 && is_alnum(piece[0])) return true;
  if (is_software_word(piece) || book.is_kept(piece)) return true;
  // A long number by itself is a project's or a user's, unless it is a year.
  if (piece.size() == part.size() && piece.size() > 3) {
    return is_version_piece(piece) && (starts_with(piece, "20") || starts_with(piece, "v")) &&
           piece.size() <= 5;
  }
  return is_version_piece(piece);
}

bool is_generic_part(std::string_view part, const AliasBook& book) {
  const std::vector<std::string> pieces = split(part, "-_.+");
  return std::all_of(pieces.begin(), pieces.end(),
                     [&](const std::string& piece) { return is_generic_piece(piece, part, book); });
}

// An ordinary word or a number is a name here if a path has no other use for it, or if it stands
// where user names do.
Match match_name_in_path(std::string_view text, std::size_t at, std::string_view parent,
                         const AliasBook& book) {
  for (const auto& [length, entry] : book.sightings(text, at)) {
    const char next = char_at(text, at + length);
    if (is_alnum(next) && entry->kind != AliasKind::Hidden) continue;
    const std::string_view name = text.substr(at, length);
    bool meant = entry->reach == AliasReach::Everywhere;
    if (entry->kind == AliasKind::Id) {
      meant = length > 3;
    } else if (!meant && name == entry->real) {
      const bool in_homes = is_among(parent, {"home", "homes", "user", "users", "u", "scratch"});
      meant = (entry->kind == AliasKind::User && in_homes) ||
              (!is_piece_separator(next) && !is_generic_part(name, book));
    }
    if (meant) return {length, entry->alias};
  }
  return {};
}

// Hosts and addresses, which may go on past a character that would end the path.
Match match_network_name(std::string_view text, std::size_t at, AliasBook& book) {
  if (!is_alnum(text[at]) || !starts_word(text, at)) return {};
  if (Match list = match_host_list(text, at, book)) return list;
  if (Match address = match_address(text, at, book)) return address;
  return match_sibling_host(text, at, book);
}

Match match_in_path(std::string_view text, std::size_t at, std::string_view parent,
                    AliasBook& book) {
  return longer(match_name_in_path(text, at, parent, book), match_network_name(text, at, book));
}

// From an unknown piece to the end of the part, or to the next thing with an alias of its own.
Match match_private_rest(std::string_view text, std::size_t at, std::size_t end, AliasBook& book) {
  std::size_t stop = at + 1;
  while (stop < end && !(starts_word(text, stop) && match_in_path(text, stop, "", book))) ++stop;
  if (stop < end && stop > at + 1 && is_piece_separator(text[stop - 1])) --stop;
  return {stop - at, book.value(AliasKind::Folder, text.substr(at, stop - at), AliasReach::Form)};
}

// Appends the part that starts at `at`, and returns where it ended. That is past `limit` when a
// known name goes on after a space.
std::size_t append_path_part(std::string_view text, std::size_t at, std::size_t limit,
                             std::string_view parent, AliasBook& book, std::string& out) {
  const std::size_t end = std::min(text.substr(0, limit).find('/', at), limit);
  const std::string_view part = text.substr(at, end - at);
  while (at < end) {
    Match match = match_in_path(text, at, parent, book);
    if (!match && is_piece_separator(text[at])) match = {1, std::string(1, text[at])};
    if (!match) {
      const std::size_t stop =
          run_end(text.substr(0, end), at, [](char c) { return !is_piece_separator(c); });
      const std::string_view piece = text.substr(at, stop - at);
      match = is_generic_piece(piece, part, book) ? Match{piece.size(), std::string(piece)}
                                                  : match_private_rest(text, at, end, book);
    }
    out += match.replacement;
    at += match.length;
  }
  return at;
}

// Only names are replaced here, and the kernel's node0 is no host.
Match system_path_match(std::string_view text, std::size_t start, std::size_t end,
                        AliasBook& book) {
  std::string out;
  std::size_t at = start;
  while (at < end) {
    Match match;
    if (!ends_with(out, "/node/")) {
      match = longer(match_known_name(text, at, book), match_network_name(text, at, book));
    }
    if (!match) match = {1, std::string(1, text[at])};
    out += match.replacement;
    at += match.length;
    if (at > end && char_at(text, at) == '/') end = path_end(text, at);
  }
  return {at - start, out};
}

Match path_match(std::string_view text, std::size_t start, std::size_t end, AliasBook& book) {
  if (is_system_path(text.substr(start, end - start))) {
    return system_path_match(text, start, end, book);
  }
  std::string out;
  std::string_view parent;
  std::size_t at = start;
  while (at < end) {
    if (text[at] == '/') {
      out += text[at++];
      continue;
    }
    if (ends_with(out, "/share/fabric-diag/")) {
      const Match own_file = system_path_match(text, at, end, book);
      return {at - start + own_file.length, out + own_file.replacement};
    }
    const std::size_t next = append_path_part(text, at, end, parent, book, out);
    parent = text.substr(at, next - at);
    at = next;
    if (at > end && char_at(text, at) == '/') end = path_end(text, at);
  }
  return {at - start, out};
}

// Not MB/s, 10.0.0.0/8, tcp://host or (a+b)/2; but -L/opt, $HOME/x and file:///x.
bool starts_path(std::string_view text, std::size_t at) {
  const char before = char_at(text, at - 1);
  if (char_at(text, at + 1) == '/') return false;
  if (before == '/') return char_at(text, at - 2) != ':';
  if (starts_word(text, at)) return !is_in(before, ")]<");
  const std::size_t word = run_start(text, at, [](char c) { return is_alnum(c) || c == '_'; });
  const char sign = char_at(text, word - 1);
  return is_in(sign, "$~") || (sign == '-' && !is_alnum(char_at(text, word - 2)));
}

}  // namespace

Match match_path(std::string_view text, std::size_t at, AliasBook& book) {
  if (!starts_path(text, at)) return {};
  std::size_t end = path_end(text, at);
  const char quote = char_at(text, at - 1);
  if (is_in(quote, "'\"") && char_at(text, end) == ' ') {
    const std::size_t close = run_end(text, end, [](char c) { return c == ' ' || !ends_path(c); });
    if (char_at(text, close) == quote && !contains(text.substr(at, close - at), " -")) end = close;
  }
  return path_match(text, at, end, book);
}

std::string alias_path(std::string_view path, AliasBook& book) {
  return path_match(path, 0, path.size(), book).replacement;
}

void learn_folders(std::string_view path, AliasBook& book) {
  if (is_system_path(path)) return;
  for (const std::string& part : split(path, "/")) {
    if (!is_generic_part(part, book) && match_known_name(part, 0, book).length != part.size()) {
      book.name(AliasKind::Folder, part);
    }
  }
}

}  // namespace fabric_diag::privacy

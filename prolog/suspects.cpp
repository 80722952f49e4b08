#include "prolog/suspects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "prolog/trust.hpp"
#include "report/printable.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "support/utc.hpp"

namespace fabric_diag {
namespace {

constexpr std::string_view kExpiresKey = "expires=";
constexpr std::string_view kWithKey = "with=";
constexpr std::string_view kDeviceKey = "device=";
constexpr std::string_view kSwitchKey = "switch=";
constexpr std::string_view kNever = "never";
constexpr const char* kUnnamedList = "the suspect list";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct ListLine {
  std::string_view whole;
  std::string_view hosts;
  std::string_view prose;    // between the hosts and the '#'
  std::string_view comment;  // without its '#'

  std::string remarks() const { return std::string(trim(fmt::format("{} {}", prose, comment))); }
};

std::vector<ListLine> list_lines(std::string_view text) {
  if (starts_with(text, kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<ListLine> lines;
  while (!text.empty()) {
    // A lone CR ends a line too, or one comment would swallow the rest of the list.
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(starts_with(text, "\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    const std::size_t hash = line.find('#');
    const auto [hosts, prose] = names_and_prose(trim(line.substr(0, hash)));
    lines.push_back(
        {line, hosts, prose, hash == std::string_view::npos ? "" : trim(line.substr(hash + 1))});
  }
  return lines;
}

// Before any line is expanded: each may stand for a million names.
void limit_suspects(std::string_view text, const std::string& file) {
  std::size_t names = 0;
  std::size_t number = 0;
  for (const ListLine& line : list_lines(text)) {
    ++number;
    try {
      names += count_hosts(line.hosts);
    } catch (const std::invalid_argument&) {
      // parse_suspects reports it.
    }
    if (names > kMostHosts) {
      throw std::runtime_error(
          fmt::format("{}:{}: more than {} nodes by this line", file, number, kMostHosts));
    }
  }
}

// Removes the first word that starts with `key`, and returns its value.
std::optional<std::string> take_value(std::string& text, std::string_view key) {
  const std::size_t start = text.find(key);
  if (start == std::string::npos) return std::nullopt;
  const std::size_t end = std::min(text.find_first_of(" \t", start), text.size());
  std::string value = text.substr(0, end).substr(start + key.size());
  text = trim(text.erase(start, end - start));
  return value;
}

// Only the words before the reason count, so that the reason stays text.
void take_charge(std::string& text, Charge& charge) {
  constexpr std::size_t kMostPartners = 1024;
  while (true) {
    if (starts_with(text, kWithKey)) {
      const std::string list = take_value(text, kWithKey).value_or("");
      if (charge.partners.size() + count_hosts(list) > kMostPartners) {
        throw std::invalid_argument(
            fmt::format("over {} nodes follow {}", kMostPartners, kWithKey));
      }
      charge.merge({node_names(list), {}, {}});
    } else if (starts_with(text, kDeviceKey)) {
      charge.merge({{}, split(take_value(text, kDeviceKey).value_or(""), ","), {}});
    } else if (starts_with(text, kSwitchKey)) {
      charge.merge({{}, {}, split(take_value(text, kSwitchKey).value_or(""), ",")});
    } else {
      return;
    }
  }
}

// Fills `entry` as far as the line is right, so that a mistyped date leaves its nodes suspect.
void read_list_line(const ListLine& line, Suspects& entry) {
  entry.nodes = node_names(line.hosts);
  if (entry.nodes.empty()) return;
  entry.bare_words = split(line.prose, " \t,");
  entry.reason = line.remarks();
  const std::string date = take_value(entry.reason, kExpiresKey).value_or(std::string(kNever));
  entry.expires = parse_utc(date);
  take_charge(entry.reason, entry.charge);
  if (!entry.expires && date != kNever) {
    throw std::invalid_argument(fmt::format("'{}' is no date such as 2031-01-31", date));
  }
}

Suspects readable_part(const ListLine& line) {
  Suspects entry;
  try {
    read_list_line(line, entry);
  } catch (const std::invalid_argument&) {
    // parse_suspects reports it.
  }
  return entry;
}

std::string list_line(const Nodes& nodes, std::string_view comment) {
  return fmt::format("{}{}{}\n", fold_hosts(nodes), comment.empty() ? "" : "  # ", comment);
}

// What is left of a line. Its bare words stay so if they can, as one may be a node.
std::string shortened_line(const Nodes& nodes, const ListLine& line) {
  const std::string names = fmt::format("{} {}", fold_hosts(nodes), line.prose);
  if (line.prose.empty() || names_and_prose(names).second != line.prose)
    return list_line(nodes, line.remarks());
  return fmt::format("{}{}{}\n", names, line.comment.empty() ? "" : "  # ", line.comment);
}

std::string line_of(const Nodes& nodes, const Suspects& entry, const Charge& charge) {
  std::string comment(trim(charge.words() + " " + printable_line(entry.reason)));
  // The first "expires=" of a line counts, so one in the reason stays text.
  if (entry.expires || contains(comment, kExpiresKey)) {
    comment = fmt::format("{}{} {}", kExpiresKey, entry.expires ? utc_text(*entry.expires) : kNever,
                          comment);
  }
  return list_line(nodes, trim(comment));
}

}  // namespace

void Charge::merge(const Charge& other) {
  for (const auto member : {&Charge::partners, &Charge::devices, &Charge::switches}) {
    std::set<std::string> all((this->*member).begin(), (this->*member).end());
    all.insert((other.*member).begin(), (other.*member).end());
    (this->*member).assign(all.begin(), all.end());
  }
}

std::string Charge::words() const {
  std::vector<std::string> words;
  for (const auto& [key, value] : {std::pair(kWithKey, fold_hosts(partners)),
                                   {kDeviceKey, join(devices, ",")},
                                   {kSwitchKey, join(switches, ",")}}) {
    if (!value.empty()) words.push_back(fmt::format("{}{}", key, value));
  }
  return printable_line(join(words, " "));
}

std::pair<std::string_view, std::string_view> names_and_prose(std::string_view text) {
  const auto is_numbered_name = [](std::string_view rest) {
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t,"));
    return word.find_first_of("0123456789") != std::string_view::npos && !contains(word, "=") &&
           std::isalpha(static_cast<unsigned char>(word[0])) != 0;
  };
  if (!is_numbered_name(text)) return {text, ""};
  int depth = 0;
  char last = text[0];  // that is no blank
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == ' ' || text[at] == '\t') continue;
    const bool follows_blank = text[at - 1] != last;
    if (follows_blank && depth == 0 && last != ',' && text[at] != ',' &&
        !is_numbered_name(text.substr(at))) {
      return {trim(text.substr(0, at)), text.substr(at)};
    }
    last = text[at];
    depth += static_cast<int>(last == '[') - static_cast<int>(last == ']');
  }
  return {text, ""};
}

bool SuspectList::suspects(const std::string& node, std::time_t now) const {
  return std::any_of(entries.begin(), entries.end(), [&](const Suspects& entry) {
    return !entry.expired(now) &&
           (is_one_of(node, entry.nodes) || is_one_of(node, entry.bare_words));
  });
}

Nodes SuspectList::nodes(std::time_t now) const {
  Nodes all;
  for (const Suspects& entry : entries) {
    if (!entry.expired(now)) append(all, entry.nodes);
  }
  return all;
}

Nodes node_names(std::string_view list) {
  Nodes nodes = expand_hosts(list);
  for (const std::string& name : nodes) {
    if (!can_be_node_name(name)) {
      throw std::invalid_argument(
          fmt::format("'{}' cannot be a node's name", printable_line(clipped(name, 80))));
    }
  }
  return nodes;
}

SuspectList parse_suspects(std::string_view text, const std::string& file) {
  limit_suspects(text, file);
  SuspectList list;
  int number = 0;
  for (const ListLine& line : list_lines(text)) {
    ++number;
    Suspects entry;
    try {
      read_list_line(line, entry);
    } catch (const std::invalid_argument& error) {
      list.problems.push_back(printable_line(fmt::format("{}:{}: {}", file, number, error.what())));
    }
    if (!entry.nodes.empty()) list.entries.push_back(std::move(entry));
  }
  return list;
}

std::string without_suspects(std::string_view text, const Nodes& nodes) {
  limit_suspects(text, kUnnamedList);
  const std::set<std::string> leaving(nodes.begin(), nodes.end());
  std::string result;
  for (const ListLine& line : list_lines(text)) {
    Nodes listed = readable_part(line).nodes;
    const auto end = std::remove_if(listed.begin(), listed.end(),
                                    [&](const std::string& node) { return leaving.count(node); });
    if (end == listed.end()) {
      result.append(line.whole) += '\n';
    } else if (end != listed.begin()) {
      result += shortened_line({listed.begin(), end}, line);
    }
  }
  return result;
}

std::string with_suspects(std::string_view text, const Suspects& added) {
  std::map<std::string, Charge> charges;
  for (const std::string& node : added.nodes) charges[node] = added.charge;
  for (const Suspects& earlier : parse_suspects(text, kUnnamedList).entries) {
    for (const std::string& node : earlier.nodes) {
      if (charges.count(node) != 0) charges[node].merge(earlier.charge);
    }
  }
  std::map<std::string, Nodes> by_words;
  for (const auto& [node, charge] : charges) by_words[charge.words()].push_back(node);
  std::string result = without_suspects(text, added.nodes);
  for (const auto& [words, nodes] : by_words)
    result += line_of(nodes, added, charges[nodes.front()]);
  limit_suspects(result, kUnnamedList);
  return result;
}

std::string without_expired_suspects(std::string_view text, std::time_t now) {
  std::string result;
  for (const ListLine& line : list_lines(text)) {
    if (!readable_part(line).expired(now)) result.append(line.whole) += '\n';
  }
  return result;
}

Path suspects_path(const PrologConfig& config) {
  if (config.suspects_file.empty()) {
    throw std::runtime_error(
        "there is no suspect list: set prolog.suspects_file in the configuration");
  }
  return config.suspects_file;
}

SuspectList load_suspects(const PrologConfig& config) {
  const Path path = suspects_path(config);
  return parse_suspects(read_trusted(path).value_or(""), path);
}

std::optional<std::time_t> parse_expiry(const std::string& text, std::time_t now) {
  constexpr double kMostUnits = 100'000;
  const std::map<char, int> unit_seconds = {
      {'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}, {'w', 7 * 86400}};
  if (text == kNever) return std::nullopt;
  std::optional<std::time_t> time = parse_utc(text);
  const auto count = parse_number(text.substr(0, text.size() - 1));
  if (count && *count <= kMostUnits && unit_seconds.count(text.back()) != 0) {
    time = now + static_cast<std::time_t>(std::max(*count, 0.0) * unit_seconds.at(text.back()));
  }
  if (time && *time > now) return time;
  throw std::invalid_argument(fmt::format(
      "the expiry '{}' is {}; use 90m, 12h, 7d, 2w, a date in UTC such as 2031-01-31, or never",
      printable_line(text), time ? "not in the future" : "not understood"));
}

}  // namespace fabric_diag

#include "support/ranges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kMostDigits = 18;
constexpr std::uint64_t kNumberLimit = 1'000'000'000'000'000'000;

struct NumberRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::size_t width = 0;
};

std::optional<NumberRange> parse_range(std::string_view text) {
  const std::size_t dash = text.find('-');
  const std::string_view first_text = trim(text.substr(0, dash));
  const auto first = parse_unsigned(first_text);
  const auto last = dash == std::string_view::npos ? first : parse_unsigned(text.substr(dash + 1));
  if (!first || !last || *last < *first || *last >= kNumberLimit ||
      first_text.size() > kMostDigits) {
    return std::nullopt;
  }
  return NumberRange{*first, *last, first_text.size()};
}

[[noreturn]] void refuse_host_list(std::string_view list, std::string_view cause) {
  throw std::invalid_argument(fmt::format("bad host list '{}': {}", list.substr(0, 80), cause));
}

// "cn[1-3,7]". The last part of a name has no brackets.
struct HostPart {
  std::string_view literal;
  std::vector<NumberRange> ranges;
};

struct HostItem {
  std::vector<HostPart> parts;
  std::size_t names = 1;
};

std::vector<NumberRange> ranges_in_brackets(std::string_view text, std::string_view list) {
  std::vector<NumberRange> ranges;
  for (const std::string& piece : split(text, ",")) {
    const auto range = parse_range(piece);
    if (!range)
      refuse_host_list(list, fmt::format("'{}' is no range of numbers", piece.substr(0, 40)));
    ranges.push_back(*range);
  }
  if (ranges.empty()) refuse_host_list(list, "empty brackets");
  return ranges;
}

void limit_names(std::uint64_t names, std::string_view list) {
  if (names > kMostHosts) {
    refuse_host_list(list, fmt::format("too many names; the limit is {}", kMostHosts));
  }
}

// Removes the first item of `rest`, with the separator after it.
HostItem take_host_item(std::string_view& rest, std::string_view list) {
  HostItem item;
  std::size_t longest = 0;
  while (true) {
    HostPart& part = item.parts.emplace_back();
    part.literal = rest.substr(0, rest.find_first_of("[], \t\r\n"));
    rest.remove_prefix(part.literal.size());
    longest += part.literal.size();
    if (longest > kLongestHostName) {
      refuse_host_list(list, fmt::format("a name is over {} bytes long", kLongestHostName));
    }
    if (starts_with(rest, "]")) refuse_host_list(list, "']' without '['");
    if (!starts_with(rest, "[")) break;
    const std::size_t close = rest.find(']');
    if (close == std::string_view::npos) refuse_host_list(list, "'[' without ']'");
    part.ranges = ranges_in_brackets(rest.substr(1, close - 1), list);
    rest.remove_prefix(close + 1);
    std::size_t numbers = 0;
    std::size_t digits = 0;
    for (const NumberRange& range : part.ranges) {
      limit_names(numbers += range.last - range.first + 1, list);
      digits = std::max({digits, range.width, std::to_string(range.last).size()});
    }
    limit_names(item.names *= numbers, list);
    longest += digits;
  }
  if (longest == 0) item.names = 0;
  if (!rest.empty()) rest.remove_prefix(1);
  return item;
}

void add_names(const HostItem& item, std::size_t part, std::string name,
               std::vector<std::string>& hosts) {
  name += item.parts[part].literal;
  for (const NumberRange& range : item.parts[part].ranges) {
    for (std::uint64_t number = range.first; number <= range.last; ++number) {
      add_names(item, part + 1, fmt::format("{}{:0{}}", name, number, range.width), hosts);
    }
  }
  if (item.parts[part].ranges.empty() && !name.empty()) hosts.push_back(std::move(name));
}

struct NumberedHost {
  std::string_view prefix;
  std::string_view digits;

  explicit NumberedHost(std::string_view host) {
    std::size_t start = host.find_last_not_of("0123456789") + 1;
    if (host.size() - start > kMostDigits) start = host.size();
    prefix = host.substr(0, start);
    digits = host.substr(start);
  }
  auto order() const { return std::make_tuple(prefix, digits.size(), digits); }
  std::string next_digits() const {
    return fmt::format("{:0{}}", parse_unsigned(digits).value_or(0) + 1, digits.size());
  }
};

}  // namespace

std::size_t count_hosts(std::string_view list) {
  std::size_t names = 0;
  for (std::string_view rest = list; !rest.empty();) {
    limit_names(names += take_host_item(rest, list).names, list);
  }
  return names;
}

std::vector<std::string> expand_hosts(std::string_view list) {
  std::vector<std::string> hosts;
  hosts.reserve(count_hosts(list));
  for (std::string_view rest = list; !rest.empty();) {
    add_names(take_host_item(rest, list), 0, "", hosts);
  }
  return hosts;
}

bool can_be_in_node_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
         c == '_' || c == '.';
}

bool can_be_node_name(const std::string& name) {
  return !name.empty() && name.find_first_of("-_.") != 0 &&
         std::all_of(name.begin(), name.end(), can_be_in_node_name);
}

bool host_before(std::string_view a, std::string_view b) {
  return NumberedHost(a).order() < NumberedHost(b).order();
}

std::string fold_hosts(const std::vector<std::string>& hosts) {
  std::vector<NumberedHost> sorted(hosts.begin(), hosts.end());
  std::sort(sorted.begin(), sorted.end(), [](auto& a, auto& b) { return a.order() < b.order(); });
  sorted.erase(std::unique(sorted.begin(), sorted.end(),
                           [](auto& a, auto& b) { return a.order() == b.order(); }),
               sorted.end());

  std::vector<std::string> items;
  for (std::size_t start = 0, end = 0; start < sorted.size(); start = end) {
    const NumberedHost& head = sorted[start];
    end = start + 1;
    while (end < sorted.size() && !head.digits.empty() && sorted[end].prefix == head.prefix) ++end;
    if (end - start == 1) {
      items.push_back(fmt::format("{}{}", head.prefix, head.digits));
      continue;
    }
    std::vector<std::string> ranges;
    for (std::size_t first = start, last = 0; first < end; first = last + 1) {
      last = first;
      while (last + 1 < end && sorted[last + 1].digits == sorted[last].next_digits()) ++last;
      ranges.emplace_back(sorted[first].digits);
      if (last > first) ranges.back() += fmt::format("-{}", sorted[last].digits);
    }
    items.push_back(fmt::format("{}[{}]", head.prefix, join(ranges, ",")));
  }
  return join(items, ",");
}

std::set<int> parse_cpu_list(std::string_view list) {
  constexpr std::uint64_t kMostCpus = 65536;
  std::set<int> cpus;
  for (const std::string& text : split(trim(list), ",")) {
    const auto range = parse_range(text);
    if (!range || range->last >= kMostCpus) return {};
    for (auto cpu = range->first; cpu <= range->last; ++cpu) cpus.insert(static_cast<int>(cpu));
  }
  return cpus;
}

std::string format_cpu_list(const std::set<int>& cpus) {
  std::vector<std::string> ranges;
  for (const int first : cpus) {
    if (cpus.count(first - 1) != 0) continue;
    int last = first;
    while (cpus.count(last + 1) != 0) ++last;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return join(ranges, ",");
}

}  // namespace fabric_diag

#include "support/ranges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kLongestHostName = 255;
constexpr std::size_t kMostDigits = 18;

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
  if (!first || !last || *last < *first || *last - *first >= kMostHosts ||
      first_text.size() > kMostDigits) {
    return std::nullopt;
  }
  return NumberRange{*first, *last, first_text.size()};
}

[[noreturn]] void refuse_host_list(std::string_view list, std::string_view cause) {
  throw std::invalid_argument(fmt::format("bad host list '{}': {}", list.substr(0, 80), cause));
}

std::vector<std::string> append_ranges(const std::vector<std::string>& prefixes,
                                       std::string_view ranges, std::string_view list) {
  std::vector<std::string> names;
  for (const std::string& prefix : prefixes) {
    for (const std::string& text : split(ranges, ",")) {
      const auto range = parse_range(text);
      if (!range) refuse_host_list(list, fmt::format("'{}' is no range of numbers", text));
      if (names.size() + (range->last - range->first) >= kMostHosts) {
        refuse_host_list(list, "too many names");
      }
      for (std::uint64_t step = 0; step <= range->last - range->first; ++step) {
        names.push_back(fmt::format("{}{:0{}}", prefix, range->first + step, range->width));
      }
    }
  }
  if (names.empty()) refuse_host_list(list, "empty brackets");
  return names;
}

// Expands the first item of `rest` and removes it.
std::vector<std::string> take_host_item(std::string_view& rest, std::string_view list) {
  std::vector<std::string> names{""};
  while (true) {
    const std::string_view literal = rest.substr(0, rest.find_first_of("[], \t\r\n"));
    if (names.back().size() + literal.size() > kLongestHostName) {
      refuse_host_list(list, "a name is too long");
    }
    for (std::string& name : names) name += literal;
    rest.remove_prefix(literal.size());
    if (starts_with(rest, "]")) refuse_host_list(list, "']' without '['");
    if (!starts_with(rest, "[")) return names;
    const std::size_t close = rest.find(']');
    if (close == std::string_view::npos) refuse_host_list(list, "'[' without ']'");
    names = append_ranges(names, rest.substr(1, close - 1), list);
    rest.remove_prefix(close + 1);
  }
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

std::vector<std::string> expand_hosts(std::string_view list) {
  std::vector<std::string> hosts;
  for (std::string_view rest = list; !rest.empty();) {
    for (std::string& name : take_host_item(rest, list)) {
      if (!name.empty()) hosts.push_back(std::move(name));
    }
    if (hosts.size() > kMostHosts) refuse_host_list(list, "too many names");
    if (!rest.empty()) rest.remove_prefix(1);
  }
  return hosts;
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

#include "model/request.hpp"

#include <cstdlib>
#include <stdexcept>

namespace fabric_diag {
namespace {

[[noreturn]] void refuse_request(const std::string& cause) {
  throw std::invalid_argument(
      cause +
      "; use MODE[,KEY[=VALUE]]... with MODE watch, env, probe or off, and the keys "
      "watch, interval=SECONDS, stall=SECONDS, budget=SECONDS, dir=PATH, ppn=N, tests=LIST, strict "
      "and quiet");
}

double key_number(const std::string& key, const std::string& value, const char* digits,
                  const std::string& wanted, double least, double most) {
  char* end = nullptr;
  const double number = std::strtod(value.c_str(), &end);
  if (value.find_first_not_of(digits) != std::string::npos || *end != '\0' || number < least ||
      number > most) {
    refuse_request(key + " needs " + wanted + ", not '" + value + "'");
  }
  return number;
}

void apply_request_key(Request& request, std::string_view item) {
  const std::size_t equals = item.find('=');
  const bool has_value = equals != std::string_view::npos;
  const std::string key(item.substr(0, equals));
  const std::string value(has_value ? item.substr(equals + 1) : "");
  if (key == "budget") {
    request.budget_seconds = key_number(key, value, "0123456789.", "1 to 86400 seconds", 1, 86400);
  } else if (key == "interval") {
    request.interval_seconds = key_number(key, value, "0123456789.", "1 to 3600 seconds", 1, 3600);
  } else if (key == "stall") {
    request.stall_seconds = key_number(key, value, "0123456789.", "1 to 604800 seconds", 1, 604800);
  } else if (key == "ppn") {
    request.ranks_per_node =
        static_cast<int>(key_number(key, value, "0123456789", "1 to 1024 ranks", 1, 1024));
  } else if (key == "tests") {
    request.tests = parse_tests(value);
  } else if (key == "dir") {
    if (value.empty()) refuse_request("dir needs a path");
    request.dir = value;
  } else if (key == "strict" || key == "quiet" || key == "watch") {
    if (has_value) refuse_request(key + " takes no value");
    (key == "strict" ? request.strict : key == "quiet" ? request.quiet : request.watch) = true;
  } else {
    refuse_request("unknown key '" + key + "'");
  }
}

}  // namespace

Tests parse_tests(std::string_view text) {
  Tests tests{false, false, false};
  for (std::size_t from = 0; from <= text.size();) {
    const std::string name(text.substr(from, text.find('+', from) - from));
    from += name.size() + 1;
    bool is_known = name == "pairs";
    tests.for_each_field([&](std::string_view test, bool& is_chosen) {
      if (name == test || name == "all") is_known = is_chosen = true;
    });
    if (!is_known) {
      throw std::invalid_argument("unknown test '" + name +
                                  "'; use all, or join pairs, collectives, load and gpu with +");
    }
  }
  return tests;
}

Request parse_request(std::string_view text) {
  constexpr std::size_t kLongestOption = 8192;  // room for any path
  if (text.size() > kLongestOption) {
    refuse_request("the value is over " + std::to_string(kLongestOption) + " bytes long");
  }
  std::size_t comma = text.find(',');
  const std::string mode_name(text.substr(0, comma));
  const auto mode = enum_named<Mode>(mode_name);
  if (!mode) refuse_request("unknown mode '" + mode_name + "'");

  Request request;
  request.mode = *mode;
  request.watch = *mode == Mode::Watch;
  while (comma != std::string_view::npos) {
    text.remove_prefix(comma + 1);
    comma = text.find(',');
    apply_request_key(request, text.substr(0, comma));
  }
  return request;
}

}  // namespace fabric_diag

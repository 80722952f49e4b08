// Builds pages so that users' text cannot become markup: every argument is escaped unless it is
// already Html.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "report/groups.hpp"

namespace fabric_diag {

struct Html {
  std::string markup;

  bool empty() const { return markup.empty(); }
  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

// Safe in an element and in a quoted attribute.
std::string html_escaped(std::string_view text);

template <class T>
decltype(auto) html_argument(const T& value) {
  if constexpr (std::is_same_v<T, Html>) {
    return (value.markup);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return html_escaped(value);
  }
}

// html("<b>{}</b>", name)
template <std::size_t Size, class... Arguments>
Html html(const char (&pattern)[Size], const Arguments&... arguments) {
  return {fmt::format(fmt::runtime(pattern), html_argument(arguments)...)};
}

// The same, but nothing at all when the last argument is empty.
template <std::size_t Size, class... Arguments>
Html html_if_any(const char (&pattern)[Size], const Arguments&... arguments) {
  return (..., html_argument(arguments)).empty() ? Html() : html(pattern, arguments...);
}

// A row for each property, with a line for each of its groups. `classes` may hold "code" for
// values in a fixed-width font, and "code-names" for names.
Html html_facts(const Properties& properties, std::string_view classes = "");
// Nothing when there is no body. The title may be empty.
Html html_card(std::string_view title, const Html& body);
// The top of a page. `tone` is a verdict's or a severity's name.
Html html_heading(std::string_view tone, std::string_view badge, std::string_view title,
                  std::string_view subtitle);

// A whole self-contained document with page/style.css, and the caller's own style and script.
std::string html_page(std::string_view title, const Html& body, std::string_view style = "",
                      std::string_view script = "");

}  // namespace fabric_diag

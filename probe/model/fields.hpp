// Lets generic code walk the model. Storage, the configuration reader and the sanitizer all go
// through these lists, so a new field cannot be left unsaved or unsanitized.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>

// Lists every member of a struct. The structured binding stops compiling if one is missing.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FD_FIELDS(...)                              \
  using HasFields = void;                           \
  template <class Visitor>                          \
  void for_each_field(Visitor&& visit) {            \
    visit_fields(visit, #__VA_ARGS__, __VA_ARGS__); \
  }                                                 \
  template <class Visitor>                          \
  void for_each_field(Visitor&& visit) const {      \
    visit_fields(visit, #__VA_ARGS__, __VA_ARGS__); \
    [[maybe_unused]] auto& [__VA_ARGS__] = *this;   \
  }

// Gives an enum's values, in order, the names that files use.
#define FD_NAMES(Enum, ...) \
  constexpr auto enum_names(Enum) { return name_list(__VA_ARGS__); }
// NOLINTEND(bugprone-macro-parentheses)

namespace fabric_diag {

template <class... Names>
constexpr std::array<std::string_view, sizeof...(Names)> name_list(Names... names) {
  return {names...};
}

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return enum_names(Enum{}).at(static_cast<std::size_t>(value));
}

template <class Enum>
constexpr std::optional<Enum> enum_named(std::string_view name) {
  constexpr auto names = enum_names(Enum{});
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

template <class T, class = void>
inline constexpr bool has_fields = false;
template <class T>
inline constexpr bool has_fields<T, typename T::HasFields> = true;

inline std::string_view take_field_name(std::string_view& names) {
  const std::string_view name = names.substr(0, names.find(','));
  const std::size_t next = names.find_first_not_of(", ", name.size());
  names.remove_prefix(next == std::string_view::npos ? names.size() : next);
  return name;
}

template <class Visitor, class... Fields>
void visit_fields(Visitor& visit, std::string_view names, Fields&... fields) {
  (visit(take_field_name(names), fields), ...);
}

}  // namespace fabric_diag

// Converts any model struct to and from JSON. Slow to compile: include it in few files.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/fields.hpp"

namespace fabric_diag {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD instead of losing the document.
inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

struct ModelJson {
  template <class T>
  static Json write(const T& value) {
    if constexpr (has_fields<T>) {
      Json object = Json::object();
      value.for_each_field([&](std::string_view name, const auto& field) {
        object[std::string(name)] = write(field);
      });
      return object;
    } else if constexpr (std::is_enum_v<T>) {
      return std::string(name_of(value));
    } else {
      return value;
    }
  }
  template <class T>
  static Json write(const std::optional<T>& value) {
    return value ? write(*value) : Json();
  }
  template <class T>
  static Json write(const std::vector<T>& values) {
    Json array = Json::array();
    for (const T& value : values) array.push_back(write(value));
    return array;
  }
  template <class T>
  static Json write(const std::map<std::string, T>& values) {
    Json object = Json::object();
    for (const auto& [key, value] : values) object[key] = write(value);
    return object;
  }

  template <class T>
  static void read(const Json& json, T& value) {
    if constexpr (has_fields<T>) {
      if (!json.is_object()) throw std::runtime_error("an object was expected");
      value.for_each_field([&](std::string_view name, auto& field) {
        const auto found = json.find(std::string(name));
        if (found != json.end()) read(*found, field);
      });
    } else if constexpr (std::is_enum_v<T>) {
      const auto named = enum_named<T>(json.get<std::string>());
      if (!named) throw std::runtime_error("unknown value " + json_text(json));
      value = *named;
    } else {
      if (std::is_integral_v<T> && json.is_number_float())
        throw std::runtime_error("a whole number was expected");
      json.get_to(value);
    }
  }
  template <class T>
  static void read(const Json& json, std::optional<T>& value) {
    if (json.is_null()) return;
    value = T{};
    read(json, *value);
  }
  template <class T>
  static void read(const Json& json, std::vector<T>& values) {
    values.clear();
    for (const Json& item : json) read(item, values.emplace_back());
  }
  template <class T>
  static void read(const Json& json, std::map<std::string, T>& values) {
    for (const auto& item : json.items()) read(item.value(), values[item.key()]);
  }
};

}  // namespace fabric_diag

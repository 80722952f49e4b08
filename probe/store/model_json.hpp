// Converts any model struct to and from JSON. Slow to compile: include it in few files.
//
// Reading changes only what the JSON names, so it also applies a difference to a copy of another
// value. There, an object in place of a list changes items by their places, and null removes an
// entry from a map.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/fields.hpp"
#include "model/shared_map.hpp"

namespace fabric_diag {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD instead of losing the document.
inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// For a name that the object does not have yet. Its own operator[] would search, and would copy
// every value whenever it grows.
void add_member(Json& object, std::string_view name, Json value);

struct NodeSnapshot;
struct NodeTraffic;
struct PairTiming;

struct ModelJson {
  // These are many, and so have shorter forms: see alike_lists.hpp and codec.cpp.
  static Json write(const std::vector<NodeSnapshot>& nodes);
  static void read(const Json& json, std::vector<NodeSnapshot>& nodes);
  static Json write(const std::vector<NodeTraffic>& traffic);
  static void read(const Json& json, std::vector<NodeTraffic>& traffic);
  static Json write(const PairTiming& value);
  static void read(const Json& json, PairTiming& value);

  template <class T>
  static Json write(const T& value) {
    if constexpr (has_fields<T>) {
      Json object = Json::object();
      value.for_each_field([&](std::string_view name, const auto& field) {
        add_member(object, name, write(field));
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
    return write_entries(values);
  }
  template <class T>
  static Json write(const SharedMap<T>& values) {
    return write_entries(values);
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
    if (json.is_null()) return value.reset();
    value = T{};
    read(json, *value);
  }
  template <class T>
  static void read(const Json& json, std::vector<T>& values) {
    if (json.is_object()) {
      for (const auto& item : json.items()) read(item.value(), values.at(std::stoul(item.key())));
      return;
    }
    values.clear();
    for (const Json& item : json) read(item, values.emplace_back());
  }
  template <class T>
  static void read(const Json& json, std::map<std::string, T>& values) {
    read_entries(json, values);
  }
  template <class T>
  static void read(const Json& json, SharedMap<T>& values) {
    read_entries(json, values);
  }

 private:
  template <class Map>
  static Json write_entries(const Map& values) {
    Json object = Json::object();
    for (const auto& [key, value] : values) add_member(object, key, write(value));
    return object;
  }
  template <class Map>
  static void read_entries(const Json& json, Map& values) {
    for (const auto& item : json.items()) {
      if (item.value().is_null()) {
        values.erase(item.key());
      } else {
        read(item.value(), values[item.key()]);
      }
    }
  }
};

}  // namespace fabric_diag

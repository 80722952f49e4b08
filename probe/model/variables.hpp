#pragma once

#include <map>
#include <string>
#include <string_view>

#include "model/shared_map.hpp"

namespace fabric_diag {

using Variables = std::map<std::string, std::string>;

// The value, or "" when the variable is unset.
inline std::string value_of(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? std::string() : found->second;
}

inline std::string value_of(const SharedMap<std::string>& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? std::string() : found->second;
}

// `pattern` is a whole name, or a prefix followed by '*'.
bool name_matches(std::string_view name, std::string_view pattern);

template <class Patterns>
bool name_matches_any(std::string_view name, const Patterns& patterns) {
  for (const std::string_view pattern : patterns) {
    if (name_matches(name, pattern)) return true;
  }
  return false;
}

// True if a launcher sets it to describe one job, step, task or node; false for a setting. Such
// variables differ between the nodes and steps of a healthy job.
bool is_identity_variable(std::string_view name);

}  // namespace fabric_diag

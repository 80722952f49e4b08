#pragma once

#include <map>
#include <string>

namespace fabric_diag {

using Variables = std::map<std::string, std::string>;

// The value, or "" when the variable is unset.
inline std::string value_of(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? std::string() : found->second;
}

}  // namespace fabric_diag

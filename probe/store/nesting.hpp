// Refuses documents that would exhaust the stack or the memory of the library that loads them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fabric_diag {

inline constexpr std::size_t kDeepestNesting = 64;

// Throws std::runtime_error. Whether the text is JSON at all is left to the parser.
void check_json_limits(std::string_view text);

// Throws YAML::Exception, also for bad syntax and for a second document, which would be ignored.
void check_yaml_limits(const std::string& text);

}  // namespace fabric_diag

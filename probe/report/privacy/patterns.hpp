// A site's own regular expressions. This hides <regex>, which is slow to compile and to run.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace fabric_diag::privacy {

// Gives the parts of a text that match.
using PatternSearch = std::function<std::vector<std::string>(std::string_view text)>;

// Throws std::runtime_error that names the pattern and its fault.
PatternSearch compile_pattern(const std::string& pattern);

}  // namespace fabric_diag::privacy

// Reads docs/findings.md, in which each finding has a section headed "### ID".
#pragma once

#include <string>
#include <string_view>

#include "model/finding.hpp"

namespace fabric_diag {

// Without its heading; "" if the page has none.
std::string manual_section(std::string_view page, FindingId id);

// The first paragraph of a section, on one line.
std::string manual_gist(std::string_view section);

}  // namespace fabric_diag

// Which nodes the evidence puts on the suspect list.
#pragma once

#include <set>

#include "history/database.hpp"

namespace fabric_diag::history {

// A promoted node that nothing confirms leaves the list after this long.
inline constexpr Time kPromotionSeconds = 14 * kDay;

// The worst first. A node comes once for the same evidence, so the administrator can overrule it.
// Those that are `listed` already come too, to be marked.
std::vector<Part> nodes_to_promote(Database& database, const std::set<std::string>& site_nodes,
                                   const std::set<std::string>& listed, Time now);

void mark_promoted(Database& database, const Part& node, Time now);

}  // namespace fabric_diag::history
